import gzip
import json
import subprocess

import pytest

from tests.support.repo import Repo, schema

FIX = {"message": "Prevent a crash when the cart is empty", "paths": [["M", "src/cart.py"]]}
ROW = json.dumps(FIX).encode()


def classify(repo, *args):
    lines = repo.cli("classify", *args).stdout.splitlines()
    for line in set(lines):
        schema("classify").validate(json.loads(line))
    return list(map(json.loads, lines))


def rows(repo, *rows):
    repo.write({"rows.jsonl": "\n".join(map(json.dumps, rows))})
    return classify(repo, "--jsonl", "rows.jsonl")


def test_a_line_for_each_row(repo):
    fix, docs, declared, merge = rows(
        repo,
        FIX,
        {"message": "Explain the options", "paths": ["docs/options.md"], "label": "ignored"},
        {"message": "feat: export", "paths": [["R100", "src/auth/a.py", "src/a.py"]]},
        {"message": "Merge branch 'main'"},
    )
    assert (fix["commit_type"], fix["types"]) == ("fix", ["bug_fix"])
    assert 0.8 < fix["confidence"] < 1
    assert (docs["commit_type"], docs["task_type"]) == ("docs", "documentation")
    assert declared == {
        "commit_type": "feat",
        "confidence": 1,
        "task_type": "feature",
        "types": ["feature", "security"],
        "pipeline": "full-feature",
        "risk": 0.5,
        "reviewers": ["staff-engineer", "ciso"],
    }
    assert merge.items() >= {"commit_type": None, "confidence": 0, "task_type": "unknown", "types": []}.items()


def test_many_rows_keep_their_order(repo):
    labels = [("fix", "docs", "perf")[number % 7 % 3] for number in range(22_500)]
    assert [line["commit_type"] for line in rows(repo, *({"message": f"{each}: x"} for each in labels))] == labels


def test_stdin_outside_a_repository(tmp_path):
    with Repo(tmp_path).start_installed("classify", "--jsonl", "-", stdin=subprocess.PIPE) as process:
        stdout, _ = process.communicate(ROW.decode())
    assert json.loads(stdout)["commit_type"] == "fix"


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.jsonl", b"\xef\xbb\xbf" + ROW + b"\r\n\r\n" + ROW), ("a.jsonl.gz", gzip.compress(ROW + b"\n" + ROW, mtime=0))],
    ids=["windows", "gzip"],
)
def test_files_as_people_save_them(repo, name, content):
    repo.write({name: content})
    assert [line["commit_type"] for line in classify(repo, "--jsonl", name)] == ["fix", "fix"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (b'{"message": "cut', "truncated"),
        (b'{"paths": []}', "`message`"),
        (b"[]", "a JSON array"),
        (b'{"message": "caf\xe9"}', "not UTF-8"),
        (b'{"message": "x", "paths": [["a.py", "M"]]}', "not a status"),
    ],
)
def test_a_bad_row_is_named_by_its_line(repo, row, cause):
    repo.write({"rows.jsonl": ROW + b"\n\n" + row})
    done = repo.cli("classify", "--jsonl", "rows.jsonl", exits=6)
    assert done.stderr.startswith("error: rows.jsonl, line 3: ")
    assert cause in done.stderr
    assert len(done.stdout.splitlines()) == 1


def test_a_log_agrees_with_route(repo):
    shas = [
        repo.commit("Secure it, and add a form", {"src/form.py": "x = 1\n"}),
        repo.commit("Move it\n\n:a line that looks like git's", {"src/form.py": None, "lib/form.py": "x = 1\n"}),
        repo.commit("Nothing at all"),
    ]
    lines = classify(repo, "--log", "HEAD~3..")
    assert [line["sha"] for line in lines] == shas[::-1]
    for line in lines:
        route = repo.json("route", "--commit", line["sha"])
        assert (line["commit_type"], line["task_type"]) == (route["commit_type"], route["task_type"])


def test_what_cannot_be_read(repo):
    assert "either --log" in repo.error("classify", exits=2)
    assert "Unknown revision 'nope'" in repo.error("classify", "--log", "nope..HEAD", exits=6)
    assert "Cannot read nope.jsonl" in repo.error("classify", "--jsonl", "nope.jsonl", exits=6)
