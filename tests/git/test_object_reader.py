import gc
import os
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from orch_ci.git import object_reader
from orch_ci.git.repository import GitError, Repository
from orch_ci.system.fork_pool import map_in_forks

FILES = {f"file-{number}": f"{number}\n".encode() * 10_000 for number in range(20)}


def readers_in(repo):
    about = {each: each.as_dict(["cmdline", "cwd"]) for each in psutil.Process().children()}
    return [each for each, its in about.items() if its["cwd"] == str(repo.root) and "cat-file" in its["cmdline"]]


def test_one_process_serves_every_thread_and_ends_with_the_repository(repo):
    repo.commit("Add files", FILES)
    repository = Repository.find(repo.root)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(repository.blob, (f"HEAD:{name}" for name in FILES))) == list(FILES.values())
    (process,) = readers_in(repo)
    del repository
    gc.collect()
    assert not process.is_running()


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_forks_do_not_take_each_others_answers(repo, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 2}, raising=False)
    repo.commit("Add files", FILES)
    repository = Repository.find(repo.root)

    def read(names):
        return b"".join(repository.blob(f"HEAD:{name}") for name in names)

    assert read(FILES) == b"".join(map_in_forks(read, list(FILES), least_per_fork=1)) == read(FILES)


def test_it_sees_what_was_committed_packed_or_fetched_after_it_started(repo):
    clone = repo.clone("shallow", "--depth=1")
    repository = Repository.find(clone.root)
    assert (repository.resolve("main"), repository.resolve("main~1")) == (repo.git("rev-parse", "main"), None)
    clone.git("fetch", "--unshallow")
    assert repository.resolve("main~1") == repo.git("rev-parse", "main~1")
    added = clone.commit("More", {"more": "text"})
    clone.git("gc")
    assert (repository.resolve("main"), repository.blob(f"{added}:more")) == (added, b"text")


def test_what_it_cannot_read_spoils_no_later_answer(repo):
    (repo.root / "outside").symlink_to("/nowhere\nat all")
    (repo.root / "inside").symlink_to("README.md")
    repo.commit("Add odd files", {"outside.txt": "", "two\nlines": "2", "README.md\r": "Other"})
    repo.git("add", "--all")
    repo.commit("Add links")
    repository = Repository.find(repo.root)
    names = ["outside", "inside", "two\nlines", "README.md\r", "missing blob 1"]
    found = [repository.objects.read(f"HEAD:{name}") for name in names]
    assert [each and each.content for each in found] == [None, b"# Shop\n", None, None, None]
    assert [repository.blob(f"HEAD:{name}") for name in names[2:4]] == [b"2", b"Other"]
    assert repository.objects.read("@{upstream}") is None  # Git exits.
    with pytest.raises(GitError, match="does not exist"):
        repository.blob("HEAD:missing")
    assert repository.blob("HEAD:README.md") == b"# Shop\n"


def test_an_interrupted_answer_is_not_taken_for_the_next(repo, monkeypatch):
    repository = Repository.find(repo.root)
    with monkeypatch.context() as broken:
        broken.setattr(object_reader, "_HEADER", None)  # It fails between the header and the content.
        with pytest.raises(AttributeError):
            repository.blob("HEAD:README.md")
    assert repository.blob("HEAD:src/app.py") == b"print('hello')\n"
