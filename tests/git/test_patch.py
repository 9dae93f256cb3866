"""Neither the repository's settings nor the user's change the patch that is judged."""

from orch_ci.git.patch import diff_id, write_patch
from orch_ci.git.repository import Repository


def test_a_submodule_that_is_set_to_be_ignored_shows_its_new_commit(repo, tmp_path):
    base = repo.commit("Ignore", {".gitmodules": '[submodule "lib"]\npath = lib\nurl = ../lib\nignore = all\n'})
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{base},lib")
    write_patch(Repository.find(repo.root), base, repo.git("write-tree"), tmp_path / "patch")
    assert f"+Subproject commit {base}" in (tmp_path / "patch").read_text()


def test_a_diff_has_the_same_id_however_git_is_set_to_show_blank_lines(repo):
    base, head = repo.commit("Add", {"a": "1\n\n2\n"}), repo.commit("Edit", {"a": "1\n\n3\n"})
    usual = diff_id(Repository.find(repo.root), base, head)
    repo.git("config", "diff.suppressBlankEmpty", "true")
    assert diff_id(Repository.find(repo.root), base, head) == usual
