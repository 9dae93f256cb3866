import pytest

from tests.support.repo import schema

AUTH = {"src/auth/login.py": "ok = True\n"}


@pytest.fixture
def shop(shop):
    return shop.install("commit-msg")


def commit(shop, message, *flags, **more):
    return shop.tries("commit", "--quiet", "--allow-empty", "-m", message, *flags, **more)


def test_one_line_gives_the_route_that_the_commit_gets_and_nothing_is_recorded(shop):
    shop.stage(AUTH)
    said = commit(shop, "fix: refresh expired tokens")
    assert said == "orch-ci: bug_fix + security -> bug-fix\n"
    route = shop.json("route", "--commit", "HEAD")
    assert (route["pipeline"], route["agents"]) == ("bug-fix", ["senior-dev", "ciso"])
    assert shop.git("branch", "--list", "orch-ci/*") == ""


def test_it_names_no_agent_that_will_not_review(shop):
    shop.agent("true")
    shop.stage({"notes.md": "Notes\n"})
    assert commit(shop, "fix: a typo, says @cto").endswith(" (asks for cto)\n")
    assert shop.json("route", "--commit", "HEAD")["participants"] == ["cto"]
    shop.stage(AUTH)
    shop.write({"message": "feat: sign in\n"})
    assert shop.json("hook", "commit-msg", "message")["route"]["participants"] == ["staff-engineer", "ciso"]


def test_json_is_the_route(shop):
    shop.write({"message": "fixup! feat: add export\n"})
    route = shop.json("hook", "commit-msg", "message")["route"]
    schema("route").validate(route)
    assert route["task_type"] == "feature"
    assert "missing" in shop.error("hook", "commit-msg", "missing", exits=5)


def test_an_unknown_pipeline_is_refused(shop):
    assert "Pipeline 'nope' not found. Available: bug-fix" in commit(shop, "Tidy\n\npipeline: nope", refused=True)
    assert shop.message == "Say hello"


@pytest.mark.parametrize("comment", ["#", ";", "auto"])
def test_comments_and_the_diff_below_the_scissors_are_ignored(shop, comment):
    shop.git("config", "core.commentChar", comment)
    shop.configure(hooks={"trailers": True})
    shop.stage({"notes.md": "@cto\nuse pipeline: nope\n"})
    typed = f"{comment.replace('auto', '#')} ask @cto\ndocs: take notes\n"
    assert "documentation -> light" in (said := shop.tries("commit", "-qv", env=shop.editor(typed)))
    assert "cto" not in said
    assert shop.message == "docs: take notes\n\nOrch-Type: documentation\nOrch-Pipeline: light"


def test_without_an_editor_a_hash_starts_no_comment(shop):
    shop.configure(hooks={"trailers": True})
    assert "cto" in commit(shop, "#12 Fix the crash, says @cto")
    assert shop.message.startswith("#12 Fix the crash, says @cto\n\nOrch-Type: bug_fix\n")
    shop.git("config", "commit.cleanup", "strip")
    assert "cto" not in commit(shop, "# @cto\nfix: the crash")


def test_the_message_is_read_in_its_encoding(shop):
    shop.git("config", "i18n.commitEncoding", "cp1251")
    shop.configure(hooks={"require_prefix": True})
    shop.write({"message": "Исправить вход\r\n".encode("cp1251")})
    assert "Исправить вход" in shop.tries("commit", "--allow-empty", "-F", "message", refused=True)


def test_a_temporary_index_is_read_and_the_real_one_is_unharmed(shop):
    shop.commit("Log in", AUTH)
    shop.stage({"src/auth/login.py": "ok = False\n"})
    shop.write({"README.md": "# The shop\n"})
    assert "documentation -> light" in commit(shop, "Reword", "README.md")
    assert shop.git("status", "--short") == "M  src/auth/login.py"
    shop.git("reset", "--quiet")
    assert "security" in commit(shop, "Reword", "--all")
    assert shop.git("status", "--short") == ""


def test_an_amended_commit_keeps_its_files_and_gets_no_second_trailers(shop):
    shop.configure(hooks={"trailers": True})
    shop.git("config", "alias.oops", "commit --amend --no-edit --reset-author --quiet")
    shop.stage(AUTH)
    assert "security" in commit(shop, "Tidy up", "--signoff")
    assert "security" in shop.tries("oops")
    shop.stage({"src/auth/login.py": None, "README.md": "# The shop\n"})
    assert "security" not in shop.tries("oops")
    assert shop.message.splitlines()[2:] == [
        "Signed-off-by: Test User <user@example.com>",
        "Orch-Type: documentation",
        "Orch-Pipeline: light",
    ]


def test_the_first_commit_and_a_linked_worktree(shop):
    shop.git("worktree", "add", "--quiet", "../other")
    other = type(shop)(shop.root.parent / "other")
    other.git("switch", "--quiet", "--orphan", "fresh")
    other.stage(AUTH)
    assert "security" in commit(other, "Begin")


def test_merges_are_let_through(shop):
    shop.configure(hooks={"require_prefix": True, "trailers": True})
    assert commit(shop, "Merge branch 'main'") == ""
    shop.git("switch", "--quiet", "-c", "side", "HEAD^")
    assert shop.tries("merge", "--quiet", "--no-ff", "-m", "Catch up", "main") == ""
    assert shop.message == "Catch up"


def test_a_required_prefix_is_suggested(shop):
    shop.configure(hooks={"require_prefix": True})
    shop.stage({"src/app.py": "print('hi')\n"})
    assert 'Try "fix(parser): fix a crash on null"' in commit(shop, "parser: fix a crash on null", refused=True)
    assert "bug_fix" in commit(shop, "fix(parser): fix a crash on null")
    assert "orch-ci:" in commit(shop, 'Revert "Say hello"')


def test_a_contradicted_prefix_is_refused_only_when_asked(shop):
    shop.stage({"src/app.py": "print(1 + 1)\n"})
    commit(shop, "docs: explain")
    shop.configure(hooks={"refuse_contradicted": True})
    shop.stage({"src/app.py": "print(2 + 2)\n"})
    assert "changes what this code does: src/app.py" in commit(shop, "docs: explain", refused=True)
    shop.stage({"src/app.py": "print(1 + 1)  # Two.\n"})
    commit(shop, "docs: explain")


def test_trailers_do_not_keep_git_from_giving_up_on_an_unwritten_message(shop):
    shop.configure(hooks={"trailers": True})
    shop.stage(AUTH)
    assert "empty commit message" in shop.tries("commit", "--signoff", env=shop.editor(""), refused=True)
    shop.write({"template": "Subject\n\n# Why?\n"})
    shop.git("config", "commit.template", "template")
    assert "did not edit" in shop.tries("commit", env=shop.editor(""), refused=True)
