"""The three stores, and looking after them, as a user meets them."""

import re
import resource
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from tests.support.repo import Repo, stage

FORMAT_1 = Path(__file__).parents[1] / "store/format-1"


@pytest.fixture
def shop(repo):
    repo.pipeline({"id": "test", "run": 'echo ran >> "$NOTES/test"'})
    return repo


@pytest.fixture
def folder(shop):
    shop.configure(state={"store": "folder"})
    return shop.root / ".orch-ci"


@pytest.mark.parametrize("store", ["git", "folder", "surrealdb"])
def test_finished_work_is_found_again_in_each_store(shop, store, tmp_path, monkeypatch):
    monkeypatch.setenv("SURREAL_URL", f"surrealkv://{tmp_path}/database")
    shop.configure(state={"store": store})
    assert shop.run_own()["task_id"] == shop.run_own()["task_id"]
    assert shop.noted("test") == ["ran"]
    assert shop.cli("state", "verify").stdout == "1 task verified, 0 damaged.\n"
    places = [
        shop.git("branch", "--list", "orch-ci/state"),
        (shop.root / ".orch-ci").exists(),
        (tmp_path / "database").exists(),
    ]
    assert list(map(bool, places)) == [store == each for each in ("git", "folder", "surrealdb")]


@pytest.mark.parametrize("scheme", ["ws", "http", None])
def test_an_unreachable_database_stops_the_run_before_any_stage(shop, scheme):
    shop.configure(state={"store": "surrealdb"})
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"{scheme}://me:hunter2@127.0.0.1:{closed.getsockname()[1]}" if scheme else ""
        error = shop.run_own(exits=5, env={"SURREAL_URL": url, "no_proxy": "*"})["error"]
    assert error["kind"] == "database_required"
    assert error["message"].startswith("DatabaseRequiredError: ")
    assert "hunter2" not in error["message"]
    assert (shop.noted("test"), shop.git("branch", "--list", "orch-ci/*")) == ([], "")


def test_a_sha256_repository_keeps_and_shares_its_record(tmp_path):
    origin = Repo.create(tmp_path / "origin", "--object-format=sha256")
    origin.pipeline({"id": "edit", "agent": "senior-dev", "mode": "agent"}, {"id": "look", "run": "git log -1"})
    origin.agent("echo new > new.txt; echo {}")
    origin.commit("Start", {"a.txt": "a\n", "configurations/.keep": ""})
    first, second = origin.clone("first"), origin.clone("second")
    task = first.json("run", "--push", "--pipeline", "own", "Add a file")
    assert (task["state"], len(task["head"])) == ("success", 64)
    assert second.json("state", "pull")["received"] == second.json("state", "verify")["verified"] == [task["task_id"]]
    assert second.git("show", f"{task['branch']}:new.txt") == "new"
    origin.git("fsck", "--strict")


def test_the_record_needs_a_folder_of_its_own(shop):
    shop.configure(state={"store": "folder", "path": "."})
    assert "its own folder" in shop.error("status", exits=6)


def test_a_link_in_the_folder_leads_nowhere(shop, folder, tmp_path):
    (tmp_path / "outside").mkdir()
    folder.mkdir()
    (folder / "started").symlink_to(tmp_path / "outside")
    assert "Remove the link" in shop.run_own(exits=6)["error"]["message"]
    assert list((tmp_path / "outside").iterdir()) == []


@pytest.mark.parametrize("store", ["git", "folder"])
def test_a_full_disk_leaves_the_record_whole(shop, store):
    shop.configure(state={"store": store})
    task_id = shop.run_own()["task_id"]

    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (400, 400))

    with shop.start_installed(
        "run", "--pipeline", "own", "--fresh", preexec_fn=fill, stdout=subprocess.DEVNULL
    ) as process:
        assert re.search("error: Cannot write the record: (File too large|the disk took)", process.stderr.read())
    assert process.returncode == 5
    assert shop.json("state", "verify")["verified"] == [task_id]
    assert shop.run_own("--fresh")["state"] == "success"


def test_verify_finds_each_edit_and_one_damaged_task_hides_no_other(shop, folder):
    edits = [
        (".md", lambda page: page.replace("state: success", "state: failed"), "is 'state: failed', and its log gives"),
        ("/events.jsonl", lambda log: log.replace('"routed"', '"success"'), "cannot go from classified to success"),
        ("/events.jsonl", lambda log: log + "\n", "one event on each line"),
        ("/events.jsonl", lambda log: log[: log.rindex("{")], "and its log gives"),
        ("/task.json", lambda text: text[:50], "task.json: Input data was truncated"),
    ]
    sound, *damaged = (shop.run_own("--fresh")["task_id"] for _ in range(len(edits) + 1))
    for task_id, (ending, edit, _) in zip(damaged, edits, strict=True):
        (path,) = folder.glob(f"tasks/*/*/{task_id}{ending}")
        path.write_text(edit(path.read_text()))
    outcome = shop.json("state", "verify", exits=6)
    said = {problem["task_id"]: problem["message"] for problem in outcome["problems"]}
    assert outcome["verified"] == [sound]
    for task_id, (*_, words) in zip(damaged, edits, strict=True):
        assert words in said[task_id]
    assert sound in [task["task_id"] for task in shop.json("status")["tasks"]]
    assert damaged[0] in shop.json("state", "verify", "--repair", exits=6)["verified"]
    assert shop.cli("state", "prune", *damaged[1:]).stdout.startswith("Pruned 4 tasks: task-")
    assert shop.json("state", "verify")["verified"] == sorted([sound, damaged[0]])


def test_prune_takes_ids_or_an_age(shop):
    assert "Give one of them" in shop.error("state", "prune", "abc", "--older-than", "1", exits=2)
    assert "no task 'abc'" in shop.error("state", "prune", "abc", exits=4)


def test_a_record_of_format_1_with_units_opens_whole(shop, folder):
    """Of an orchestrated task, with panels, plan tasks, drafts and rounds of feedback. It is never written anew."""
    shutil.copytree(FORMAT_1.with_name("format-1-units"), folder)
    (verified,) = shop.json("state", "verify")["verified"]
    task = shop.json("show", verified)
    assert (task["state"], task["current_phase"], task["usage"]["agent_calls"]) == ("success", 5, 15)
    assert stage(task, "implementation#T3#tests")["outputs"]["proved"] is True


def test_a_record_of_format_1_opens_whole(shop, folder):
    """The fixture is never written anew: it stands for the records that users already have."""
    shutil.copytree(FORMAT_1, folder)
    tasks = [shop.json("show", row["task_id"]) for row in shop.json("status")["tasks"]]
    assert [task["state"] for task in tasks] == ["waiting", "dead_letter", "success"]
    assert stage(tasks[1], "test")["log"] == "2 tests failed"
    assert stage(tasks[2], "test")["outputs"] == {"coverage": 93}
    assert len(shop.json("state", "verify")["verified"]) == 3
    shop.json("state", "export", "all.json")
    assert shop.json("cancel", tasks[0]["task_id"])["state"] == "cancelled"


def test_from_a_folder_each_repositorys_record_is_verified_and_pushed(repo, tmp_path):
    folder, web = Repo(tmp_path), repo.clone("web")
    web.commit("Greet", {"index.html": "Hello\n"})
    tasks = [each.run()["task_id"] for each in (repo, web)]
    assert folder.json("state", "verify")["verified"] == tasks
    assert folder.error("state", "push", exits=5).startswith("shop: ")
    repo.git("init", "--quiet", "--bare", "../origin.git")
    repo.git("remote", "add", "origin", "../origin.git")
    assert folder.json("state", "push")["sent"] == tasks
