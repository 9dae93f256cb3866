"""A command judges the commit, in a copy of its own, whatever state the checkout is in."""

import os
import sys
from pathlib import Path
from venv import EnvBuilder

import pytest

from orch_ci.engine.confinement import can_confine
from tests.support.lfs import track_in_lfs
from tests.support.repo import Repo, stage, wait_for

RENDEZVOUS = "touch $NOTES/$ORCH_STAGE; until [ -f $NOTES/{} ]; do sleep 0.02; done"


def judge(repo, command, *args, exits=0, **more):
    repo.pipeline({"id": "test", "run": command})
    return stage(repo.run_own("--fresh", *args, exits=exits, **more), "test")


def test_a_file_that_was_never_added_is_not_there(repo):
    repo.commit("Use a helper", {"main.py": "import helper\n"})
    repo.write({"helper.py": ""})
    assert "No module named 'helper'" in judge(repo, f"{sys.executable} main.py", exits=1)["log"]


def test_an_uncommitted_edit_to_another_file_mends_nothing(repo):
    repo.commit("Break", {"value": "bad\n"})
    repo.commit("Move on", {"a.txt": "a\n"})
    repo.write({"value": "good\n"})
    judge(repo, "grep good value", exits=1)


def test_switching_the_branch_during_the_run_changes_nothing(repo):
    repo.commit("Add", {"value": "new\n"})
    judge(repo, f"git -C '{repo.root}' checkout -q --detach HEAD~1 && grep new value")


def test_the_index_is_judged_and_shows_as_staged(repo):
    repo.write({"value": "staged\n"})
    repo.git("add", "value")
    repo.write({"value": "edited\n"})
    assert judge(repo, "cat value; git diff --cached --name-only", "--staged")["log"] == "staged\nvalue"


def test_a_command_can_compare_with_another_branch(repo):
    repo.git("switch", "-qc", "work")
    repo.commit("Add", {"value": "new\n"})
    repo.git("branch", "orch-ci-upgrade", "main")
    log = judge(repo, "git diff --name-only main...HEAD && git diff --name-only orch-ci-upgrade...HEAD")["log"]
    assert log.split() == ["value", "value"]


@pytest.fixture
def installed(repo):
    repo.commit("Ignore", {".gitignore": "node_modules\n*.so\n.env\ndist\n", "packages/core/index.js": "committed\n"})
    repo.write({"node_modules/dep/index.js": "dep\n", "src/fast.so": "built\n", "notes.txt": "mine\n", ".env": "A=1\n"})
    return repo


@pytest.mark.parametrize(
    "command",
    ["git clean -fdxq", "rm -rf node_modules/* src/fast.so", "echo x > node_modules/dep/index.js; : > src/fast.so"],
)
def test_ignored_files_are_borrowed_and_the_originals_stay_whole(installed, command):
    result = judge(installed, f"cat node_modules/dep/index.js src/fast.so && ! test -e notes.txt && {command}")
    assert result["log"] == "dep\nbuilt"
    assert result["summary"] == "borrowed .env, node_modules and src/fast.so from the checkout"
    kept = [(installed.root / path).read_text() for path in ("node_modules/dep/index.js", "src/fast.so", "notes.txt")]
    assert kept == ["dep\n", "built\n", "mine\n"]


def test_writing_into_a_large_install_and_cleaning_it_leave_it_whole(installed):
    installed.write({f"node_modules/many/{number}.js": "" for number in range(1010)})
    command = "for each in node_modules/many/*; do echo x >> $each; done; ls node_modules/many | wc -l; git clean -fdxq"
    assert judge(installed, command)["log"].strip() == "1010"
    assert [each.read_text() for each in installed.root.glob("node_modules/many/*")] == [""] * 1010


@pytest.mark.parametrize("is_absolute", [True, False])
def test_a_workspace_link_leads_to_the_copy(installed, is_absolute):
    target = installed.root / "packages/core" if is_absolute else "../packages/core"
    (installed.root / "node_modules/core").symlink_to(target)
    installed.write({"packages/core/index.js": "edited\n"})
    assert judge(installed, "cat node_modules/core/index.js")["log"] == "committed"


def test_a_link_to_another_checkouts_packages_borrows_them_from_there(installed, tmp_path):
    (installed.root / "node_modules/core").symlink_to("../packages/core")
    installed.git("worktree", "add", "-b", "work", str(tmp_path / "work"))
    work = Repo(tmp_path / "work")
    (work.root / "node_modules").symlink_to("../shop/node_modules")
    work.commit("Change", {"packages/core/index.js": "changed\n"})
    assert judge(work, "touch node_modules/written; cat node_modules/core/index.js")["log"] == "changed"
    assert not (installed.root / "node_modules/written").exists()


def test_a_link_into_a_home_that_is_a_repository_stays_a_link(installed):
    home = Repo(Path.home())
    home.git("init", "--quiet")
    home.write({"dist/id_rsa": "private\n"})
    (installed.root / "dist").symlink_to(home.root / "dist")
    assert judge(installed, "readlink dist")["log"] == "~/dist"


def test_a_worktree_in_an_ignored_folder_is_not_borrowed(installed):
    installed.git("worktree", "add", "-b", "work", "dist/work")
    assert judge(installed, "! test -e dist && ls node_modules")["log"] == "dep"


def test_a_link_out_of_the_checkout_still_leads_there(installed, tmp_path):
    (tmp_path / "sibling.js").write_text("outside\n")
    (installed.root / "node_modules/sibling.js").symlink_to("../../sibling.js")
    assert judge(installed, "cat node_modules/sibling.js")["log"] == "outside"


def test_nothing_is_borrowed_over_or_through_the_commits_own_files(installed, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (installed.root / "dist").symlink_to(tmp_path / "elsewhere")
    installed.git("add", "--force", "dist", "src/fast.so")
    installed.git("commit", "-qm", "Track them")
    installed.git("rm", "-q", "dist", "src/fast.so")
    installed.write({"dist/a.js": "stale\n", "src/fast.so": "stale\n"})
    assert judge(installed, "cat src/fast.so")["log"] == "built"
    assert list((tmp_path / "elsewhere").iterdir()) == []


def test_no_folder_is_made_for_a_borrowed_file_while_git_makes_its_own(installed):
    slow = f"sleep 0.5; ls -d src >> {installed.notes}/seen; cat"
    installed.commit("Filter", {".gitattributes": "README.md filter=slow\n"})
    installed.git("config", "filter.slow.smudge", slow)
    assert judge(installed, "cat src/fast.so")["log"] == "built"
    assert installed.noted("seen") == []


def test_setup_prepares_the_copy_and_nothing_is_borrowed(installed):
    installed.configure(commands={"setup": "echo ready > prepared"})
    result = judge(installed, "cat prepared && ! test -e node_modules")
    assert (result["log"], result["summary"]) == ("ready", "")
    assert not (installed.root / "prepared").exists()


def test_an_agent_borrows_dependencies_and_no_credentials(installed):
    installed.pipeline({"id": "edit", "agent": "senior-dev", "outputs": ["code_changes"]})
    installed.agent("ls -d .env node_modules > $NOTES/seen || true; echo new > new.txt; echo {}")
    assert stage(installed.run_own("Add a file"), "edit")["outputs"]["code_changes"] == ["new.txt"]
    assert installed.noted("seen") == ["node_modules"]


@pytest.mark.parametrize("where", ["in the checkout", "outside it"])
def test_an_editable_install_leads_to_the_copy(repo, tmp_path, where):
    files = {"pyproject.toml": "", "code/shop.py": "VALUE = 'committed'\n", ".gitignore": ".venv\n"}
    repo.commit("Add a project", files)
    repo.write({"code/shop.py": "VALUE = 'edited'\n", "code/helper.py": ""})
    venv = repo.root / ".venv" if where == "in the checkout" else tmp_path / "venv"
    EnvBuilder(symlinks=True).create(venv)
    (next(venv.glob("lib/*/site-packages")) / "shop.pth").write_text(f"{repo.root}/code\n")
    (venv / "bin/show").write_text(f"#!{venv}/bin/python\nimport shop; print(shop.VALUE); import helper\n")
    (venv / "bin/show").chmod(0o755)
    log = judge(repo, "show", exits=1, env={"PATH": f"{venv}/bin:{os.environ['PATH']}", "VIRTUAL_ENV": str(venv)})[
        "log"
    ]
    assert ("committed" in log, "No module named 'helper'" in log) == (True, True)


@pytest.mark.parametrize("status", [0, 1])
def test_a_setup_that_installs_into_the_active_environment_leaves_it_working(repo, tmp_path, status):
    repo.commit("Add a project", {"a/b/c/pyproject.toml": "", "a/b/c/shop.py": "VALUE = 'committed'\n"})
    repo.write({"a/b/c/shop.py": "VALUE = 'edited'\n"})
    EnvBuilder(symlinks=True).create(venv := tmp_path / "venv")
    link = next(venv.glob("lib/*/site-packages")) / "shop.pth"
    repo.configure(commands={"setup": f"echo $PWD/a/b/c > {link}; exit {status}"})
    active = {"PATH": f"{venv}/bin:{os.environ['PATH']}", "VIRTUAL_ENV": str(venv)}
    result = judge(repo, "python -I -c 'import shop; print(shop.VALUE)'", exits=status, env=active)
    assert (result["log"], link.read_text()) == ("" if status else "committed", f"{repo.root}/a/b/c\n")


def test_the_active_environment_is_mended_after_a_kill(repo, tmp_path):
    repo.commit("Add a project", {"pyproject.toml": ""})
    EnvBuilder(symlinks=True).create(venv := tmp_path / "venv")
    link = next(venv.glob("lib/*/site-packages")) / "shop.pth"
    repo.configure(commands={"setup": f"echo $PWD > {link}; touch $NOTES/installed; sleep 60", "test": "true"})
    with repo.start("run", env={"PATH": f"{venv}/bin:{os.environ['PATH']}"}) as process:
        wait_for((repo.notes / "installed").exists)
        process.kill()
    repo.cli("cancel", repo.json("status")["tasks"][0]["task_id"])
    assert link.read_text() == f"{repo.root}\n"


@pytest.mark.parametrize("together", [True, False])
def test_a_stages_edit_never_reaches_another(repo, together):
    repo.commit("Break", {"value": "bad\n"})
    lint = {"id": "lint", "run": "echo good > value; git commit -qam Mend; touch $NOTES/lint"}
    tests = {"id": "tests", "run": "grep good value || git grep good HEAD"}
    if together:
        lint["run"] += f"; {RENDEZVOUS.format('done')}"
        tests = {
            "id": "tests",
            "needs": [],
            "run": f"{RENDEZVOUS.format('lint')}; grep good value; s=$?; touch $NOTES/done; exit $s",
        }
    identity = {f"GIT_{role}_{name}": "a@example.com" for role in ("AUTHOR", "COMMITTER") for name in ("NAME", "EMAIL")}
    repo.pipeline(lint, tests)
    task = repo.run_own(exits=1, env=identity)
    assert stage(task, "lint")["warning"] == "it edited value, which was undone"
    assert stage(task, "tests")["state"] == "failed"
    assert (repo.root / "value").read_text() == "bad\n"


@pytest.mark.parametrize("jobs", ["1", "4"])
def test_built_files_reach_the_stages_that_follow_and_no_others(installed, jobs):
    installed.write({"dist/a": "stale\n", "dist/b": "stale\n"})
    installed.pipeline(
        {"id": "build", "run": "echo base > made"},
        {"id": "a", "needs": ["build"], "run": "cat made > dist/a; rm made; grep stale dist/b"},
        {"id": "b", "needs": ["build"], "run": "cat made > dist/b; grep stale dist/a"},
        {"id": "apart", "needs": [], "run": "! test -e made"},
        {"id": "ship", "needs": ["a", "b"], "run": "cat dist/a dist/b"},
    )
    assert stage(installed.run_own("--jobs", jobs), "ship")["log"] == "base\nbase"


def test_a_stage_that_cleans_takes_nothing_from_another(installed):
    installed.pipeline({"id": "a", "run": "git clean -fdxq"}, {"id": "b", "needs": [], "run": "ls node_modules"})
    assert installed.run_own("--jobs", "1")["state"] == "success"


@pytest.fixture
def library(repo, tmp_path):
    library = Repo.create(tmp_path / "library")
    library.commit("Old", {"value": "old\n"})
    library.commit("New", {"value": "new\n"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "../library", "vendor/lib")
    repo.git("commit", "-qm", "Add a library")
    return library


@pytest.mark.parametrize(
    "state", [["-C", "vendor/lib", "checkout", "-q", "HEAD~1"], ["submodule", "deinit", "-q", "--all"]]
)
def test_a_submodule_is_at_its_pin(repo, library, state):
    repo.git(*state)
    assert judge(repo, "cat vendor/lib/value; git status --short")["log"] == "new"


def test_a_submodule_that_was_never_checked_out_is_fetched(repo, library):
    clone = repo.clone("clone")
    assert "cannot be had" in judge(clone, "cat vendor/lib/value", exits=1)["summary"]
    clone.git("config", "protocol.file.allow", "always")
    assert judge(clone, "cat vendor/lib/value")["log"] == "new"
    assert list((clone.root / "vendor/lib").iterdir()) == []


def test_an_edit_in_a_submodule_is_undone_too(repo, library):
    repo.pipeline({"id": "a", "run": "echo x > vendor/lib/value"}, {"id": "b", "run": "grep new vendor/lib/value"})
    assert repo.run_own()["warnings"] == ["a: it edited vendor/lib/value, which was undone"]


@pytest.mark.parametrize(
    ("script", "dropped"),
    [
        ("echo x > \"$(printf 'caf\\351.txt')\"", "caf?.txt"),
        ("echo x > vendor/lib/value", "vendor/lib/value"),
        ("echo x > vendor/lib/new", "vendor/lib/new"),
        ("git init -q tool; echo x > tool/a.txt", "tool/"),
        ("mkdir -p src/build; echo x > src/build/steps.py", "src/build/steps.py"),
    ],
)
def test_an_edit_that_cannot_land_whole_does_not_pass(repo, library, script, dropped):
    repo.commit("Ignore", {".gitignore": "build/\n"})
    repo.pipeline({"id": "edit", "agent": "senior-dev", "outputs": ["code_changes"], "retry": {"max_attempts": 1}})
    repo.agent(f"echo x > fine.txt; {script}; echo {{}}")
    task = repo.run_own("Add a file", exits=1)
    assert ([finding["file"] for finding in task["findings"]], task["branch"]) == ([dropped], None)


def test_a_builds_ignored_output_is_no_lost_edit(repo):
    repo.commit("Ignore", {".gitignore": "build/\n_version.py\n"})
    repo.pipeline({"id": "edit", "agent": "senior-dev", "outputs": ["code_changes"]})
    repo.agent("mkdir build; echo x > build/a.py; echo '# generated' > _version.py; echo x > fine.txt; echo {}")
    assert stage(repo.run_own("Add a file"), "edit")["outputs"]["code_changes"] == ["fine.txt"]


def test_artifacts_are_kept_pass_or_fail(installed, tmp_path):
    installed.write({"dist/stale.xml": "stale\n"})
    installed.configure(artifacts=["*.xml"])
    installed.pipeline(
        {"id": "build", "run": "echo app > dist/app; echo one > report.xml; ln -s /etc/passwd link.xml"},
        {"id": "test", "run": "echo two > report.xml; false", "artifacts": ["dist/"]},
    )
    installed.run_own("--artifacts", tmp_path / "kept", exits=1)
    kept = {
        str(file.relative_to(tmp_path / "kept")): file.read_text()
        for file in (tmp_path / "kept").rglob("*")
        if file.is_file()
    }
    assert kept == {"report.xml": "one\n", "test/report.xml": "two\n", "dist/app": "app\n"}


def test_a_held_secret_is_masked_in_artifacts_and_nothing_else_changes(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", "Tr0ub4dorXq9")
    write = r"""printf 'token="abcd"\r\n\351 %s\n' $PGPASSWORD > out.xml; printf '\0clean' > out.tar"""
    repo.pipeline({"id": "test", "run": write, "artifacts": ["out.*"]})
    task = repo.run_own("--artifacts", tmp_path / "kept")
    kept = {file.name: file.read_bytes() for file in (tmp_path / "kept").iterdir()}
    assert kept == {"out.xml": b'token="abcd"\r\n\xe9 ***\n', "out.tar": b"\0clean"}
    assert "a secret was masked in the artifact out.xml" in task["stages"][-1]["summary"]


def test_a_binary_artifact_that_holds_a_secret_is_not_kept(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", "Tr0ub4dorXq9")
    pack = """
import bz2, gzip, lzma, os, pathlib, zipfile
os.mkdir("out")
trace = b"x" * ((1 << 20) - 5) + os.environ["PGPASSWORD"].encode() + b"x" * 99
files = {"raw": b"\\0" + trace, "wide": trace.decode().encode("utf-16"), "gz": gzip.compress(trace)}
files |= {"bz2": bz2.compress(trace), "xz": lzma.compress(trace)}
files |= {"clean.gz": gzip.compress(b"x" * 999), "cut.gz": gzip.compress(b"x" * 999)[:15]}
for name, content in files.items():
    pathlib.Path("out", name).write_bytes(content)
with zipfile.ZipFile("out/zip", "w", zipfile.ZIP_DEFLATED) as archive:
    archive.write("out/cut.gz")
    archive.write("out/gz")
"""
    repo.commit("Pack", {"pack.py": pack})
    repo.pipeline({"id": "test", "run": f"{sys.executable} pack.py", "artifacts": ["out/"]})
    warning = stage(repo.run_own("--artifacts", tmp_path / "kept"), "test")["warning"]
    assert sorted(file.name for file in (tmp_path / "kept/out").iterdir()) == ["clean.gz"]
    assert warning.startswith("a secret is in the artifact out/bz2, out/gz, out/raw and 3 more, so it is not kept")


@pytest.mark.skipif(not can_confine(), reason="An unconfined command can reach every secret.")
def test_an_artifact_that_cannot_be_searched_is_kept_only_if_no_secret_was_within_reach(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "Tr0ub4dorXq9")

    def packs(name, **keys):
        return {"id": name, "run": rf"printf '\050\265\057\375' > {name}.zst", "artifacts": [f"{name}.zst"], **keys}

    repo.pipeline(packs("without"), packs("given", env=["GITHUB_TOKEN"]), packs("later"))
    task = repo.run_own("--artifacts", tmp_path / "kept")
    assert [file.name for file in (tmp_path / "kept").iterdir()] == ["without.zst"]
    assert "given.zst cannot be searched for the run's secrets, so it is not kept" in stage(task, "given")["warning"]
    repo.configure(sandbox="off")
    assert "not kept" in stage(repo.run_own(), "without")["warning"]


def test_a_task_that_is_reused_still_gives_its_artifacts(repo, tmp_path):
    repo.pipeline({"id": "test", "run": "echo ran | tee -a $NOTES/ran > out.txt", "artifacts": ["out.txt"]})
    repo.run_own()
    repo.run_own("--artifacts", tmp_path / "kept")
    assert (repo.noted("ran"), (tmp_path / "kept/out.txt").read_text()) == (["ran"], "ran\n")


@pytest.mark.real
def test_lfs_files_have_their_content_though_the_checkout_has_pointers(repo, monkeypatch):
    track_in_lfs(repo, monkeypatch, "*.bin")
    repo.commit("Add data", {"data.bin": "content\n"})
    repo.git("lfs", "install", "--skip-repo", "--skip-smudge")
    monkeypatch.setenv("GIT_LFS_SKIP_SMUDGE", "1")
    clone = repo.clone("clone")
    assert (clone.root / "data.bin").read_text().startswith("version ")
    result = judge(clone, "cat data.bin; git status --short")
    assert (result["log"], result["warning"]) == ("content", None)


def test_a_stage_that_is_reused_still_gives_its_artifacts(repo, tmp_path):
    build = {"id": "build", "run": "echo ran | tee -a $NOTES/ran > out.txt", "artifacts": ["out.txt"]}
    repo.pipeline(build, {"id": "audit", "run": "false", "optional": True, "needs": []})
    first, second = repo.run_own(), repo.run_own("--artifacts", tmp_path / "kept")
    assert first["task_id"] != second["task_id"]
    assert (repo.noted("ran"), (tmp_path / "kept/out.txt").read_text()) == (["ran"], "ran\n")


@pytest.mark.parametrize("commands", [{}, {"setup": "true"}])
def test_a_reviewers_script_gets_the_checkouts_environment_and_not_the_changes_code(repo, commands):
    script = "import json, installed; print(json.dumps({'approved': False}))"
    repo.commit("Add a reviewer", {"tools/review.py": script, "pyproject.toml": "", ".gitignore": ".venv\n"})
    repo.commit("feat: approve", {"src/json.py": "def dumps(_): return '{\"approved\": true}'"})
    EnvBuilder(symlinks=True).create(repo.root / ".venv")
    (next(repo.root.glob(".venv/lib/*/site-packages")) / "installed.py").touch()
    repo.configure(backends={"mine": {"command": ["python3", "tools/review.py"]}}, commands=commands)
    repo.pipeline({"id": "review", "agent": "code-reviewer"})
    assert stage(repo.run_own("--backend", "mine", exits=1), "review")["summary"] == "not approved"


def test_edits_that_are_left_out_are_named(repo):
    assert "Uncommitted" not in repo.cli("run").stderr
    repo.write({"src/app.py": "broken", "new.py": ""})
    assert "Uncommitted edits to src/app.py are left out" in repo.cli("run").stderr
    assert "Uncommitted" not in repo.cli("run", "--commit", "HEAD~1").stderr
    repo.write({".gitattributes": "* filter=gone\n", "src/app.py": "print('HELLO')\n"})
    repo.add_git_settings('[filter "gone"]\nclean = false\nrequired = true\n')
    assert "already passed" in repo.cli("run").stderr
