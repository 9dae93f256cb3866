import json

import pytest

MODEL = "configurations/commit-model.json"
# This team calls new price tables a chore, and tuning them performance work.
HABITS = [
    (label, f"{verb} the {thing} table", f"prices/{thing}{number}.py")
    for number in range(4)
    for thing in ("apple", "pear", "plum", "fig", "lime")
    for label, verb in (("chore", "add"), ("perf", "retune"))
]


@pytest.fixture
def rows(repo):
    lines = (json.dumps({"label": label, "message": text, "paths": [["A", path]]}) for label, text, path in HABITS)
    repo.write({"rows.jsonl": "\n".join(lines) + "\n"})
    return repo.root / "rows.jsonl"


def test_it_learns_the_habits_of_a_history(repo):
    for label, text, path in HABITS:
        repo.commit(f"{label}: {text}", {path: label})
    repo.commit("chore(deps): bump left-pad from 1.0 to 1.1", {"package.json": "{}"})
    repo.commit("Add the quince table", {"prices/quince.py": "x = 1\n"})
    assert repo.json("route")["commit_type"] == "feat"
    learned = repo.json("learn")
    assert learned == {"file": MODEL, "commits": 40, "held_back": 8, "accuracy_before": 0, "accuracy_after": 1}
    assert repo.json("route")["commit_type"] == "chore"
    assert repo.json("validate", "--strict")["problems"] == []


def test_it_replaces_a_damaged_file_with_the_same_model_each_time(repo, rows):
    done = repo.cli("learn", "--jsonl", "rows.jsonl")
    assert "Learning from 40 commits" in done.stderr
    assert f"Wrote {MODEL}. Commit it." in done.stdout
    first = (repo.root / MODEL).read_bytes()
    repo.write({MODEL: "<<<<<<< HEAD"})
    repo.json("learn", "--jsonl", "rows.jsonl")
    assert (repo.root / MODEL).read_bytes() == first


def test_too_little_history_writes_nothing(repo):
    repo.commit("fix: one", {"a.py": "1"})
    assert "this branch has 1 labelled commit, and it takes 30" in repo.error("learn", exits=5)
    assert not (repo.root / "configurations").exists()
    assert "git fetch --unshallow" in repo.clone("shallow", "--depth=1").error("learn", exits=5)


@pytest.mark.parametrize(
    ("row", "cause"), [({"message": "x"}, 'no "label"'), ({"message": "x", "label": "refacter"}, 'mean "refactor"?')]
)
def test_a_bad_label_is_named_by_its_line(repo, rows, row, cause):
    rows.write_text(rows.read_text() + json.dumps(row))
    message = repo.error("learn", "--jsonl", "rows.jsonl", exits=6)
    assert message.startswith("rows.jsonl, line 41: ")
    assert cause in message
    assert not (repo.root / MODEL).exists()
