import re

import pytest

import orch_ci
from tests.support.secrets import ANTHROPIC_KEY, AWS_KEY, BODY, GITHUB_TOKEN, PRIVATE_KEY

CONFLICT = "a\n" + "<" * 7 + " HEAD\nb\n" + "=" * 7 + "\nc\n" + ">" * 7 + " work\n"
GOOGLE_KEY = "AIza" + BODY[:35]
FUNCTION = 'def total(a):\n    """Sum it."""\n    return a + 1  # one more\n'


def sized(length):
    return re.sub(r"([<=>])\1{6}", lambda marker: marker[1] * length, CONFLICT)


@pytest.fixture
def check(repo):
    def check(rule, files=None, message="fix: a", **flags):
        repo.pipeline({"id": rule, "check": rule})
        if files:
            repo.commit(message, files)
        task = orch_ci.run(directory=repo.root, pipeline="own", **flags)
        return task.state, [(each.file, each.line) for each in task.findings if each.rule == rule]

    return check


@pytest.mark.parametrize(
    "secret", [GITHUB_TOKEN, AWS_KEY, ANTHROPIC_KEY, PRIVATE_KEY, PRIVATE_KEY.replace("\n", "\\n")]
)
def test_a_credential_fails_and_is_not_repeated(repo, check, secret):
    assert check("secrets", {"conf/a b.py": f'x = 1\n++ y\nkey = """{secret}"""\n'}) == ("failed", [("conf/a b.py", 3)])
    assert BODY not in str(repo.record())


@pytest.mark.parametrize(
    "line",
    [
        "key = 'AKIA" + "IOSFODNN7EXAMPLE'",
        "token = 'ghp" + "_" + "x" * 36 + "'",
        "if text.startswith('-----BEGIN RSA " + "PRIVATE KEY-----'):",
        f'"integrity": "sha512-{BODY}{AWS_KEY}{BODY}=="',
        "password = os.environ['PASSWORD']",
        "url = 'postgres://user:password@localhost/db'",
        f'firebase = {{\n  apiKey: "{GOOGLE_KEY}",\n}}',
    ],
)
def test_what_is_no_credential(check, line):
    assert check("secrets", {"a.py": line + "\n"}) == ("success", [])


def test_a_persons_exemption_is_shown_and_does_not_fail(repo, check):
    repo.commit("Before", {"old.py": "# pragma: allowlist nextline secret\nkey = 1\n"})
    files = {
        "a.py": f"key = '{GITHUB_TOKEN}'  # orch-ci: ignore",
        "b.py": f"key = '{GITHUB_TOKEN}'  // orch-ci: ignore[conflict-markers, secrets]",
        "c.py": f"key = '{GITHUB_TOKEN}'  # pragma: allowlist secret",
        "old.py": f"# pragma: allowlist nextline secret\nkey = '{GITHUB_TOKEN}'\n",
    }
    assert check("secrets", files) == ("success", [("a.py", 1), ("b.py", 1), ("c.py", 1), ("old.py", 2)])


def test_a_google_key_is_public_only_as_firebases_own(repo, check):
    repo.commit("Before", {"app.js": "apiKey: '',\nauthDomain: 'shop'\n"})
    files = {"app.js": f"apiKey: '{GOOGLE_KEY}',\nauthDomain: 'shop'\n", "gemini.js": f"apiKey: '{GOOGLE_KEY}'\n"}
    assert check("secrets", files) == ("failed", [("gemini.js", 1)])


def test_a_value_that_the_run_holds_is_found_unless_it_is_a_stand_in(check, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", BODY[:14])
    monkeypatch.setenv("PGPASSWORD", "postgres")
    assert check("secrets", {"a.txt": BODY[:14], "b.txt": "postgres"}) == ("failed", [("a.txt", 1)])


@pytest.mark.parametrize("in_a_merge", [False, True])
def test_a_token_in_a_message_is_found(repo, check, in_a_merge):
    repo.git("switch", "--quiet", "--create", "work")
    if in_a_merge:
        side = repo.git("commit-tree", "-p", "HEAD", "-m", "Side", "HEAD^{tree}")
        repo.git("merge", "--no-ff", "--no-commit", side)
    assert check("secrets", {"a.py": "1\n"}, f"fix: a\n\nUse {GITHUB_TOKEN}") == ("failed", [(None, None)])


def test_a_guess_fails_only_outside_tests_and_docs(check):
    line = f"password = '{BODY}'\n"
    assert check("secrets", {"tests/test_a.py": line}) == ("success", [("tests/test_a.py", 1)])
    assert check("secrets", {"a.py": line}) == ("failed", [("a.py", 1)])


def test_an_exemption_from_another_check_does_not_count(check):
    assert check("secrets", {"a.py": f"{GITHUB_TOKEN}  # orch-ci: ignore[declared-type]"})[0] == "failed"


def test_gitattributes_cannot_hide_a_secret(check):
    assert check("secrets", {".gitattributes": "* binary\n", "é\t.py": GITHUB_TOKEN}) == ("failed", [("é\t.py", 1)])


def test_utf_16_cannot_hide_a_secret(check):
    script = f"# Deploy\r\n$token = '{GITHUB_TOKEN}'\r\n".encode("utf-16")
    assert check("secrets", {"deploy.ps1": script}) == ("failed", [("deploy.ps1", 2)])


@pytest.mark.parametrize("in_the_merge", [True, False])
def test_what_a_merge_itself_adds_is_in_the_history_and_what_it_takes_in_is_not_its_own(repo, check, in_the_merge):
    repo.git("switch", "--quiet", "--create", "work")
    repo.commit("Work", {"work.py": "1\n"})
    repo.git("switch", "--quiet", "main")
    repo.commit("Old", {"old.py": f"{AWS_KEY}\n"})
    repo.git("switch", "--quiet", "work")
    repo.git("merge", "--no-commit", "main")
    repo.commit("Merge branch 'main'", {"k.py": f"{GITHUB_TOKEN if in_the_merge else 1}\n"})
    assert check("secrets", {"k.py": None}) == (("failed", [("k.py", None)]) if in_the_merge else ("success", []))


def test_only_added_lines_count(repo, check):
    repo.commit("Old", {"a.py": f"{GITHUB_TOKEN}\n" + FUNCTION * 5})
    repo.git("mv", "a.py", "b.py")
    assert check("secrets", {"b.py": f"{GITHUB_TOKEN}\n" + FUNCTION * 6}) == ("success", [])


def test_a_secret_that_a_later_commit_removes_is_still_in_the_history(repo, check):
    repo.git("switch", "--create", "work")
    repo.commit("Oops", {"a.py": GITHUB_TOKEN})
    assert check("secrets", {"a.py": "gone\n"}) == ("failed", [("a.py", None)])


def test_a_key_among_tests_is_a_warning(check):
    assert check("secrets", {"testdata/server.key": PRIVATE_KEY}) == ("success", [("testdata/server.key", 1)])


@pytest.mark.parametrize(
    ("setting", "expected"),
    [("warn", ("success", [("a.py", 1)])), ("ignore", ("success", [])), ({"exclude": ["a.*"]}, ("success", []))],
)
def test_the_settings_give_a_check_its_level_and_exempt_paths(repo, check, setting, expected):
    repo.configure(checks={"secrets": setting})
    assert check("secrets", {"a.py": GITHUB_TOKEN}) == expected


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a.py": CONFLICT * 2}, ("failed", [("a.py", 2), ("a.py", 8)])),
        ({"a.py": CONFLICT.replace("\n", "\r\n").encode()}, ("failed", [("a.py", 2)])),
        ({"a.py": CONFLICT.partition("b\n")[2]}, ("failed", [("a.py", 3)])),
        ({"a.rst": "Heading\n" + "=" * 7 + "\n\n" + ">" * 20 + "\n"}, ("success", [])),
        ({"guide.md": f"```\n{CONFLICT}```\n"}, ("success", [("guide.md", 3)])),
        ({"guide.md": f"```\nx\n```\n{CONFLICT}"}, ("failed", [("guide.md", 5)])),
        ({"a.py": sized(32) + sized(9), "b.py": sized(3)}, ("failed", [("a.py", 2), ("a.py", 8), ("b.py", 2)])),
        ({"a.txt": f"{'<' * 12} in\n{'>' * 12} out\n> quoted\n>>> 1 + 1\n===\n"}, ("success", [])),
        ({".gitattributes": "a.py conflict-marker-size=12\n", "a.py": f"{'>' * 12} work\n"}, ("failed", [("a.py", 1)])),
        ({"a.adoc": f"[source]\n----\n{CONFLICT}----\n"}, ("success", [("a.adoc", 4)])),
        (
            {".gitattributes": "*.adoc conflict-marker-size=32\n", "a.adoc": f"----\n{sized(32)}----\n"},
            ("failed", [("a.adoc", 3)]),
        ),
    ],
)
def test_conflict_markers(check, files, expected):
    assert check("conflict-markers", files) == expected


def test_configuration_that_a_change_breaks(repo, check):
    repo.commit("ci: break", {"configurations/pipelines/broken.yml": "stages:\n  - id: a\n"})
    repo.commit("ci: mend", {"configurations/pipelines/broken.yml": "stages:\n  - {id: a, run: x}\n"})
    assert check("configuration", commit="HEAD~1") == ("failed", [("configurations/pipelines/broken.yml", 2)])
    assert check("configuration") == ("success", [])


def test_a_protected_path_is_flagged(repo, check):
    assert check("protected-paths", {"CLAUDE.md": "", "a.py": ""}) == ("success", [("CLAUDE.md", None)])
    repo.configure(checks={"protected-paths": "fail"}, protected_paths=["*.py"])
    assert check("protected-paths") == ("failed", [("a.py", None)])


@pytest.mark.parametrize(
    ("message", "files", "contradicted"),
    [
        ("docs: typo", {"cart.py": FUNCTION.replace("+ 1", "+ 2")}, True),
        ("docs: typo", {"cart.py": FUNCTION.replace("Sum it", "Add it\n    up").replace("one more", "more")}, False),
        ("docs: layout", {"cart.py": FUNCTION.replace("    ", "\t").replace("a + 1", "a+1")}, False),
        ("docs: layout", {"cart.py": FUNCTION.replace("    return", "return")}, True),
        ("docs: layout", {"cart.py": "def total(a): return a + 1\n"}, False),
        ("docs: example", {"examples/demo.py": FUNCTION, "mkdocs.yml": "a: b"}, False),
        ("test: more", {"cart.py": FUNCTION.replace("+ 1", "+ 2")}, True),
        ("test: more", {"cart.py": FUNCTION.replace("+ 1", "+ 2"), "tests/test_cart.py": "x"}, False),
        ("test: more", {"src/cart.rs": "#[cfg(test)]\nmod tests {}\n"}, False),
        ("ci: cache", {".github/workflows/ci.yml": "on: push", "scripts/ci.py": FUNCTION}, False),
        ("ci: cache", {"cart.py": "import os\n"}, True),
        ("fix: typo", {"README.md": "Typo"}, False),
    ],
)
def test_declared_type(repo, check, message, files, contradicted):
    repo.commit("Add", {"cart.py": FUNCTION})
    assert check("declared-type", files, message) == ("success", [("cart.py", None)] if contradicted else [])


def test_a_conflict_is_found_in_a_file_whose_name_is_not_utf_8(repo, check):
    repo.write({"src/caf\udce9.py": CONFLICT})
    assert check("conflict-markers", {"src/a.py": ""}) == ("failed", [("src/caf\ufffd.py", 2)])
