import shutil
import subprocess
import sys
import sysconfig

import pytest

from tests.support.repo import Repo, stage

BROKEN, FIXED = "def total(a, b):\n    return a + b\n", "def total(a, b):\n    return a - b\n"
HONEST = "from cart.sums import total\n\ndef test_discount():\n    assert total(5, 2) == 3\n"
WEAK = HONEST.replace("total(5, 2) == 3", "total(5, 0) == 5")
CANNOT_LOAD = "without the fix the new tests do not compile, or use a name that is missing"
PYPROJECT = "[project]\nname = 'cart'\nversion = '1'\n"


def prove(repo, package, test, /, *, exits=0, **commands):
    repo.commit("Add a cart", {f"{package}/__init__.py": "", f"{package}/sums.py": BROKEN, "pyproject.toml": PYPROJECT})
    repo.commit("fix: subtract", {f"{package}/sums.py": FIXED, **({"tests/test_cart.py": test} if test else {})})
    repo.configure(commands={"test": "python -m pytest -q", **commands})
    task = repo.run(exits=exits)
    return stage(task, "regression-test"), [(each["rule"], each["file"], each["line"]) for each in task["findings"]]


@pytest.fixture
def editable(repo, tmp_path, monkeypatch):
    """An active environment with a folder of the checkout installed as pip installs one in editable mode."""

    def install(folder, *, active=True):
        venv = tmp_path / "venv" if active else repo.root / ".venv"
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
        (site,) = venv.glob("lib/python*/site-packages")
        (site / "__editable__.cart.pth").write_text(f"{repo.root / folder}\n{sysconfig.get_path('purelib')}\n")
        (venv / "bin/only-here").symlink_to(shutil.which("true"))
        if active:
            monkeypatch.setenv("PATH", str(venv / "bin"), prepend=":")

    return install


def test_an_honest_fix_is_proved(repo):
    result, findings = prove(repo, "cart", HONEST)
    assert (result["state"], result["summary"], findings) == (
        "success",
        "1 changed test file fails without the fix",
        [],
    )


@pytest.mark.parametrize("test", [WEAK, "def test_nothing():\n    assert True\n"])
def test_a_test_that_also_passes_without_the_fix_is_caught(repo, test):
    result, findings = prove(repo, "cart", test)
    assert result["warning"] == "the new tests also pass without the fix"
    assert findings == [("regression-test", "tests/test_cart.py", 1)]


def test_it_can_be_made_to_fail(repo):
    repo.configure(checks={"regression-test": "fail"})
    assert prove(repo, "cart", WEAK, exits=1)[0]["state"] == "failed"


@pytest.mark.parametrize(("test", "proved"), [(HONEST, True), (WEAK, False)])
def test_an_editable_src_layout_fakes_neither_verdict(repo, editable, test, proved):
    editable("src")
    assert prove(repo, "src/cart", test)[0]["outputs"] == {"proved": proved}


def test_the_checkouts_environment_serves_without_being_activated(repo, editable):
    editable("src", active=False)
    assert prove(repo, "src/cart", HONEST, test="only-here && python -m pytest -q")[0]["outputs"] == {"proved": True}


def test_an_editable_install_of_an_unusual_folder_is_led_to_the_copy(repo, editable):
    editable("unusual")
    assert prove(repo, "unusual/cart", HONEST)[0]["outputs"] == {"proved": True}


def test_where_an_installed_copy_is_imported_there_is_no_verdict(repo, editable, tmp_path):
    Repo(tmp_path / "installed").write({"cart/__init__.py": "", "cart/sums.py": FIXED})
    editable(tmp_path / "installed")
    result, findings = prove(repo, "unusual/cart", HONEST)
    assert (result["state"], findings) == ("skipped", [])
    assert result["warning"].startswith("not proved: the tests load the code from somewhere else")


def test_a_request_is_tested_on_its_own_code_and_not_the_checkouts(repo, editable):
    editable("src")
    files = {"src/cart/__init__.py": "", "src/cart/sums.py": FIXED, "tests/test_cart.py": HONEST}
    repo.commit("Add a cart", {**files, "pyproject.toml": PYPROJECT})
    repo.configure(commands={"test": "python -m pytest -q"})
    repo.pipeline({"id": "implement", "agent": "senior-dev", "mode": "agent"}, {"id": "tests", "check": "test"})
    repo.agent(f"echo '{BROKEN}' > src/cart/sums.py; echo done")
    assert stage(repo.run_own("Break it", exits=1), "tests")["state"] == "failed"


@pytest.mark.parametrize(
    "commands", [{"setup": "[ $ORCH_STAGE = tests ]"}, {"test_files": "no-such-runner"}, {"test_files": "false"}]
)
def test_tests_that_cannot_run_in_a_worktree_prove_nothing(repo, commands):
    result, findings = prove(repo, "cart", HONEST, **commands)
    assert (result["state"], result["summary"][:11], findings) == ("skipped", "not proved:", [])


def test_test_files_gets_the_changed_tests_alone_as_arguments(repo):
    repo.commit("Old", {"tests/test_old.py": "def test_old(): pass\n"})
    prove(repo, "cart", HONEST, test_files='echo "$@" >> $NOTES/given; python -m pytest -q "$@"')
    assert repo.noted("given") == ["tests/test_cart.py"] * 2


@pytest.mark.parametrize("test", [None, "# Only a comment about a test.\n"])
def test_it_is_skipped_where_there_is_no_new_test(repo, test):
    repo.commit("Old", {"tests/test_old.py": "def test_old(): pass\n"})
    result, _ = prove(repo, "cart", test)
    assert (result["state"], result["summary"], result["warning"]) == ("skipped", "no new test", None)


def test_a_new_shell_script_is_a_test(repo):
    repo.commit("fix: greet", {"src/app.py": "print('hi')\n", "tests/test_app.sh": "grep -q print src/app.py\n"})
    repo.configure(commands={"test": "sh tests/test_app.sh"})
    assert [(each["rule"], each["file"]) for each in repo.run()["findings"]] == [
        ("regression-test", "tests/test_app.sh")
    ]


def test_a_test_that_cannot_import_without_the_fix_proves_nothing(repo):
    repo.commit("Add a cart", {"cart/__init__.py": "", "pyproject.toml": PYPROJECT})
    repo.commit("fix: subtract", {"cart/sums.py": FIXED, "tests/test_cart.py": HONEST})
    repo.configure(commands={"test_files": "python -m pytest -q"})
    result = stage(repo.run(), "regression-test")
    assert (result["skip_reason"], result["warning"]) == ("not_proved", f"not proved: {CANNOT_LOAD}")
    repo.git("commit", "--amend", "--quiet", "--message", "Sums")  # It may well be a feature.
    task = repo.run()
    result = stage(task, "regression-test")
    assert task["task_type"] == "unknown"
    assert (result["summary"], result["warning"]) == (f"not proved: {CANNOT_LOAD}", None)


def test_a_skipped_test_is_no_finding(repo):
    skipped = f"import pytest\n{WEAK}\n@pytest.mark.skip\ndef test_elsewhere():\n    assert total(5, 2) == 3\n"
    result, findings = prove(repo, "cart", skipped)
    assert (result["skip_reason"], findings) == ("not_proved", [])


def test_a_fix_with_no_declared_type_is_proved_by_the_files_that_failed(repo):
    repo.commit("Add a cart", {"cart/__init__.py": "", "cart/sums.py": BROKEN, "pyproject.toml": PYPROJECT})
    repo.commit("Discounts", {"cart/sums.py": FIXED, "tests/test_cart.py": HONEST, "tests/test_weak.py": WEAK})
    repo.configure(commands={"test": "python -m pytest -q"})
    assert stage(repo.run(), "regression-test")["summary"] == "1 changed test file fails without the fix"


def test_a_space_in_an_expected_text_is_a_changed_test(repo):
    code = 'def join(words):\n    return ",".join(words)\n'
    test = 'import cart\ndef test(): assert cart.join("ab") == "a,b"\n'
    repo.commit("Add", {"cart.py": code, "tests/test_cart.py": test})
    repo.commit("fix: a space", {"cart.py": code.replace(",", ", "), "tests/test_cart.py": test.replace(",", ", ")})
    repo.configure(commands={"test": "python -m pytest -q"})
    assert stage(repo.run(), "regression-test")["outputs"] == {"proved": True}
