import os

import pytest

from orch_ci.doctor import diagnose
from orch_ci.hooks.own_scripts import write_scripts


def script(shop, path, text):
    shop.write({path: f"#!/bin/sh\n{text}\n"})
    (shop.root / path).chmod(0o755)


def snapshot(folder):
    return {path: (path.is_file() and path.read_bytes(), path.lstat().st_mode) for path in folder.rglob("*")}


def commit(shop, **more):
    return shop.tries("commit", "--quiet", "--allow-empty", "-m", "fix: it", **more)


def test_hooks_that_were_there_run_first_and_are_put_back(shop):
    script(shop, "tools/guard", 'echo "guard of $(basename "$0")"; [ -z "$REFUSE" ]')
    (shop.root / ".git/hooks/commit-msg").symlink_to("../../tools/guard")
    script(shop, ".git/hooks/pre-push", f'echo "$1" $(cat) > "{shop.notes}/pushed"')
    before = snapshot(shop.root / ".git/hooks")
    first = shop.json("hook", "install")
    assert shop.json("hook", "install") == first
    assert first["chained"] == [".git/hooks.before-orch-ci/commit-msg", ".git/hooks.before-orch-ci/pre-push"]

    assert commit(shop).startswith("guard of commit-msg\norch-ci: bug_fix")
    assert "orch-ci" not in commit(shop, env={"REFUSE": "1"}, refused=True)
    assert "1 commit checked" in shop.tries("push", "origin", "main")
    assert shop.noted("pushed")[:3] == ["origin", "refs/heads/main", shop.git("rev-parse", "HEAD")]

    assert shop.json("hook", "uninstall")["restored"] == [".git/hooks/commit-msg", ".git/hooks/pre-push"]
    assert snapshot(shop.root / ".git/hooks") == before
    assert not (shop.root / ".git/hooks.before-orch-ci").exists()
    assert "None of" in shop.cli("hook", "uninstall").stdout
    assert snapshot(shop.root / ".git/hooks") == before


def test_hooks_path_is_honoured_and_a_hook_still_finds_its_neighbours(shop):
    shop.git("config", "core.hooksPath", "our hooks/_")
    shop.write({".gitignore": "_/\n"})
    script(shop, "our hooks/_/commit-msg", '. "$(dirname "$0")/dispatch"')
    script(shop, "our hooks/_/dispatch", 'sh "$(dirname "$(dirname "$0")")/$(basename "$0")"')
    script(shop, "our hooks/commit-msg", "echo the team")
    assert "our hooks/_/commit-msg" in shop.cli("-C", "src", "hook", "install").stdout
    assert commit(shop).startswith("the team\norch-ci: bug_fix")


def test_a_hook_needs_nothing_on_path_and_imports_nothing_from_the_repository(shop):
    shop.install().write({"msgspec.py": "raise SystemExit('the wrong one')\n"})
    assert "bug_fix" in commit(shop, env={"PATH": os.defpath})


def test_two_foreign_hooks_of_one_name_are_never_lost(shop):
    script(shop, ".git/hooks/pre-push", "echo one")
    shop.install()
    script(shop, ".git/hooks/pre-push", "echo two")
    assert "both someone else's" in shop.error("hook", "install", exits=5)
    shop.cli("hook", "uninstall")
    assert "two" in (shop.root / ".git/hooks/pre-push").read_text()
    assert "one" in (shop.root / ".git/hooks.before-orch-ci/pre-push").read_text()


@pytest.mark.parametrize("scope", ["--local", "--global"])
def test_hooks_that_are_switched_off_are_said_to_be(shop, scope):
    shop.git("config", scope, "core.hooksPath", os.devnull)
    assert "Hooks are off" in shop.error("hook", "install", exits=5)


def test_a_folder_that_repositories_share_is_changed_only_when_asked(shop, tmp_path):
    shared = tmp_path / "shared-hooks"
    shop.git("config", "--global", "core.hooksPath", str(shared))
    assert "--global" in shop.error("hook", "install", exits=5)
    assert not shared.exists()
    assert len(shop.json("hook", "install", "--global")["written"]) == 3
    assert "--global" in shop.json("hook", "uninstall")["next_step"]
    assert len(shop.json("hook", "uninstall", "--global")["removed"]) == 3


def test_a_committed_folder_gets_a_line_that_works_on_any_machine(shop):
    shop.git("config", "core.hooksPath", ".githooks")
    script(shop, ".githooks/pre-push", f'cat > "{shop.notes}/pushed"; exit 0')
    before = snapshot(shop.root / ".githooks")
    write_scripts(shop.root / ".githooks")  # With this machine's Python in them.
    assert shop.json("hook", "install")["next_step"] is None
    assert shop.json("hook", "install")["written"] == []
    assert shop.git("status", "--short") == "?? .githooks/"
    assert not [path for path in (shop.root / ".githooks").iterdir() if "python" in path.read_text()]

    assert "bug_fix" in commit(shop, env={"PATH": os.defpath})
    assert "1 commit checked" in shop.tries("push", "origin", "main")
    assert shop.noted("pushed")[0] == "refs/heads/main"
    (shop.root / ".git/orch-ci/bin/orch-ci").unlink()  # As in a colleague's clone.
    assert "did not run" in commit(shop, env={"PATH": os.defpath})

    shop.cli("hook", "uninstall")
    assert snapshot(shop.root / ".githooks") == before


def test_doctor_notices_hooks_that_are_gone(shop):
    def hooks():
        return next(item for item in diagnose(shop.root, None).items if item.name == "hooks")

    shop.write({".pre-commit-config.yaml": "repos: [{hooks: [{id: orch-ci-route}]}]\n"})
    assert hooks().next_step == "Run pre-commit install -t commit-msg"
    shop.install().git("config", "core.hooksPath", ".git/elsewhere")
    assert (hooks().state, hooks().detail) == ("warning", "git no longer runs pre-commit, commit-msg and pre-push")


def test_installing_with_another_configuration_says_how_the_hooks_can_read_it(repo):
    repo.write({"rules/orch-ci.yml": ""})
    assert "set ORCH_CI_CONFIG" in repo.cli("hook", "install", "--config", "rules").stderr
    assert "ORCH_CI_CONFIG" not in repo.cli("hook", "install").stderr
