import json
import re

import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st
from pathspec.patterns.gitignore.basic import GitIgnoreBasicPattern

from orch_ci.config.glob_spelling import readings, with_plain_braces
from orch_ci.config.globs import Globs, glob_fault


@pytest.mark.parametrize(
    ("globs", "path", "expected"),
    [
        (["**/auth/**"], "auth/login.py", True),
        (["**/auth/**"], "src/Auth/deep/login.cs", True),
        (["**/auth/**"], "src/author/login.py", False),
        (["**/auth/**"], "line\nbreak/auth/login.py", True),
        (["*.md"], "docs/deep/page.md", True),
        (["/docs/"], "src/docs/page.py", False),
        (["./docs/"], "docs/page.py", True),
        (["src/*.py"], "src/deep/a.py", False),
        (["*.{yml,yaml}"], ".github/a.yaml", True),
        (["src/", "!*.md"], "src/notes.md", False),
        ([], "anything", False),
        (["app/[slug]/**"], "app/[slug]/page.tsx", True),
        (["app/[slug]/**"], "app/about/page.tsx", False),
        (["app/[...slug]/", "x"], "app/[...slug]/page.tsx", True),
        (["app/(shop)/[[...slug]]/*.[jt]s"], "app/(shop)/[[...slug]]/page.ts", True),
        (["[Pp]ages/post-[post-id].vue"], "pages/post-[post-id].vue", True),
        (["app/", "!app/[id]/"], "app/[id]/page.tsx", False),
        (["*.[ch]"], "src/main.h", True),
        (["v/[123]/"], "v/2/a", True),
        (["[a-z0-9]/"], "q/a", True),
        (["src/**.py"], "src/deep/a.py", True),
        (["*.{js, ts}"], "a.ts", True),
        (["*.{js}"], "a.js", True),
        (["{name}/"], "{name}/a", True),
        (["{{cookiecutter.name}}/"], "{{cookiecutter.name}}/a", True),
        (["*.@(js|ts)"], "a.ts", True),
        (["(src|lib)/"], "lib/a", True),
        (["#notes/"], "#notes/a", True),
        (["src//./a.py"], "src/a.py", True),
        (["."], "src/a.py", True),
        (["src/", "! *.md"], "src/a.md", False),
    ],
)
def test_matching(globs, path, expected):
    assert (path in Globs(globs)) is expected
    assert not any(map(glob_fault, globs))


@pytest.mark.parametrize(
    ("glob", "right"),
    [
        (r"^src/.*\.py$", "/src/**/*.py"),
        (r".*\.(js|ts)$", "**/*.{js,ts}"),
        (r"src\auth\**", "src/auth/**"),
        (r"src\*.py", "src/*.py"),
        ("v[[:digit:]]/", "v[0-9]/"),
        ("src/!(a|b).js", ["src/*.js", "!src/{a,b}.js"]),
        ("*.+(js|ts)", "*.{js,ts}"),
        ("*.js,*.ts", ["*.js", "*.ts"]),
        ("src/, docs/", ["src/", "docs/"]),
        ("*.js *.ts", ["*.js", "*.ts"]),
        ("../src/**", "/src/**"),
    ],
)
def test_a_glob_that_cannot_work_is_refused_with_the_right_spelling(glob, right):
    assert glob_fault(glob).endswith(json.dumps(right))


PIECES = ["a", "Si", "k", ".", "-", "/", " ", "é", "\u017f", "\u0130", "\u212a"]


def joined(pieces):
    return st.lists(st.sampled_from(pieces), min_size=1, max_size=5).map("".join)


@given(
    joined([*PIECES, "*", "**", "?", "[a-k]", "[._]", "[", "]", "[!a]", "\\*", "\\."]),
    st.lists(joined(PIECES), min_size=30),
)
@example("Sik", ["\u017f\u0130\u212a"])
@example("*.py", ["a.py", ".py", "a/B.PY", "a.py/b", "a.pyc", "apy", "a/py"])
def test_looking_for_a_substring_first_loses_no_match(glob, paths):
    assume(not glob_fault(glob) and readings(with_plain_braces(glob)) == [glob])
    regex = GitIgnoreBasicPattern.pattern_to_regex(glob)[0] or "(?!)"
    for path in [*paths, glob]:
        assert (path in Globs([glob])) is bool(re.search(regex, path, re.I))


def test_a_reason_shows_brackets_as_they_were_written():
    assert Globs(["app/[slug]/**"]).matching_glob("app/[slug]/page.js") == "app/[slug]/**"
