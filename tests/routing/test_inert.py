"""Which changes cannot alter behaviour. Every case is a commit, whose diff and files are read from git."""

import subprocess
from pathlib import Path

import pytest
import yaml

from orch_ci.bundled import bundled_data
from orch_ci.config.models.table import bundled_table
from orch_ci.git.change import commits_with_diffs
from orch_ci.git.diff import parse_diff
from orch_ci.git.repository import Repository
from orch_ci.routing.inert.files import INERT, FileJudge
from orch_ci.routing.risk import assess, reasons_for

CASES = yaml.safe_load(Path(__file__).with_name("inert-cases.yml").read_text())
PROTECTED = bundled_data("orch-ci.yml")["protected_paths"]


def commit_to_import(path, content):
    header = "commit refs/heads/main\ncommitter A <a@example.com> 0 +0000\ndata 0\ndeleteall\n"
    return header if content is None else f"{header}M 644 inline {path}\ndata {len(content.encode())}\n{content}\n"


def test_each_case_is_judged_by_its_rule(empty_repo):
    stream = "".join(commit_to_import(path, content) for _, path, *versions in CASES for content in versions)
    subprocess.run(["git", "fast-import", "--quiet"], input=stream.encode(), cwd=empty_repo.root, check=True)
    repository = Repository.find(empty_repo.root)
    ids = repository.git("rev-list", "--reverse", "main").splitlines(keepends=True)[1::2]
    wrong = []
    judge = FileJudge(bundled_table(), PROTECTED, repository.blob)
    for case, commit in zip(CASES, commits_with_diffs(repository, b"".join(ids)), strict=True):
        rule = reasons_for(judge, commit.files, commit.diff)[0].rule
        is_inert = bool(assess(judge, commit.files, commit.diff).inert_as)
        if (rule, is_inert) != (case[0], case[0] in INERT):
            wrong.append(f"{rule}: {case}")
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize(
    ("path", "hunk", "is_inert"),
    [
        ("a.py", "         a()\n-        # b\n+        # c\n     else:\n         d(\n", True),
        ("a.py", "     if a:\n         b()\n-        c()\n+    c()\n", False),
        ("a.py", "         b()\n-        c()\n+    c()\n", False),
        ("a.py", " SELECT 1\n-# a\n+# b\n '''\n", False),
        ("A.java", "    * One.\n-   * Two.\n+   * Three.\n    */\n   int f() {\n", True),
        ("a.c", "   a = b\n-    * c\n+    * d\n     ;\n", False),
    ],
)
def test_a_hunk_from_the_middle_of_a_file_that_is_not_there(path, hunk, is_inert):
    diff = parse_diff(f"--- a/{path}\n+++ b/{path}\n@@ -50,4 +50,4 @@\n{hunk}")
    assert bool(assess(FileJudge(bundled_table(), PROTECTED, None), (), diff).inert_as) == is_inert


def test_a_bump_in_a_large_lock_file_needs_no_reviewer(repo):
    others = "".join(f'package-{number}@^1.0.0:\n  version "1.0.0"\n' for number in range(40_000))
    repo.commit("Lock", {"yarn.lock": f'{others}a@^1.0.0:\n  version "1.0.0"\n'})
    repo.commit("Bump", {"yarn.lock": f'{others}a@^1.0.0:\n  version "1.0.1"\n'})
    assert repo.json("route", "--commit", "HEAD")["reviewers"] == []
