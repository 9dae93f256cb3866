"""The page in headless Chromium, which scripts/tools/browser.sh installs."""

import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from orch_ci.outcomes import Usage
from orch_ci.report.html.figures import figures
from orch_ci.report.html.page import html_page
from orch_ci.report.html.reviews import ReviewAttempt, Reviewer, Reviews
from orch_ci.values import replace
from tests.support.repo import Repo
from tests.support.report_tasks import NOON, ran, report_task

pytestmark = pytest.mark.real

HOSTILE = [
    "</script><script>document.title = 'run'</script><!--<script>",
    '"><img src=x onerror="document.title = 1"> {{ 7 * 7 }} ${7 * 7} &amp;',
    "\u202e修复 🧨 " + "W" * 120,
]


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    assert program, "run scripts/tools/browser.sh"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page offline. It may ask for nothing but itself, and may log no error."""
    file, faults = tmp_path / "report.html", []
    with browser.new_context(offline=True, permissions=["clipboard-read", "clipboard-write"]) as context:

        def visit(html, address=""):
            file.write_text(html, encoding="utf-8")
            page = context.new_page()
            page.on("request", lambda request: request.url.startswith(file.as_uri()) or faults.append(request.url))
            page.on("console", lambda message: faults.append(message.text))
            page.on("pageerror", lambda error: faults.append(error))
            page.goto(file.as_uri() + address)
            return page

        yield visit
    assert faults == []


def made_up(tasks):
    return html_page("shop", tasks, figures(tasks), [], NOON, None)


def test_hostile_text_stays_text(repo, visit):
    finding = {"file": "src/app.py", "line": 1, "description": HOSTILE[1]}
    repo.write({"../notes/reply": json.dumps({"approved": False, "score": 2, "blocking_issues": [finding]})})
    repo.write({"../notes/log": HOSTILE[0]})
    repo.agent("cat $NOTES/reply")
    repo.pipeline(
        {"id": "review", "agent": "ciso", "mode": "plan", "needs": []},
        {"id": "deploy", "run": "cat $NOTES/log; exit 75", "needs": []},
        max_retries=1,
    )
    for number, title in enumerate(HOSTILE):
        repo.commit(title, {"src/app.py": f"print({number})\n", f"src/<i>{number}.py": ""})
        task = repo.run_own(exits=1)
    page = visit(repo.cli("report").stdout)
    assert page.locator("#list a").all_text_contents() == HOSTILE[::-1]
    assert page.locator(".letters a").all_text_contents() == HOSTILE[::-1]
    page.locator(".letters button").first.click()
    assert page.evaluate("navigator.clipboard.readText()") == f"orch-ci retry {task['task_id'].split('-')[1]}"

    page.locator(".letters a").last.click()
    expect(page.locator("#task-title")).to_have_text(HOSTILE[0])
    expect(page.locator(".findings p")).to_have_text([HOSTILE[1]])
    deploy = page.locator(".stages li", has_text="deploy")
    expect(deploy.locator("pre")).to_contain_text(HOSTILE[0])
    expect(deploy.locator(".track i.failed")).to_have_count(2)
    expect(page.locator("dialog")).to_contain_text("src/<i>0.py")
    assert (page.title(), page.locator("img").count(), page.locator("script").count()) == (
        "shop · orch-ci report",
        0,
        3,
    )
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_an_attempt_with_nothing_to_say_gets_no_line(visit):
    line, attempt = ran("tests", 1)
    task = report_task(stages=[line], attempts=[attempt, replace(attempt, cause="2 passed")])
    expect(visit(made_up([task]), f"#task={task.row.id}").locator(".stages p")).to_have_text(["2. 2 passed"])


def test_ten_thousand_tasks_are_filtered_sorted_and_paged(visit):
    tasks = [
        report_task(at, state="failed" if at % 10 == 3 else "success", pipeline=f"line & {at % 4}", cost=at / 100)
        for at in range(10_000)
    ]
    page = visit(made_up(tasks))
    titles, matches = page.locator("#list a"), page.locator("#matches")
    expect(titles).to_have_count(25)
    page.locator("#pipelines").get_by_role("link", name="line & 1").click()
    expect(matches).to_contain_text("2,500 of 10,000 tasks")
    page.get_by_label("States").select_option("failed")
    expect(matches).to_contain_text("500 of 10,000 tasks")
    page.get_by_role("button", name="Cost").click()
    expect(titles.first).to_have_text("Work 9993")
    page.get_by_role("button", name="Next").click()
    page.reload()
    expect(page.locator("#place")).to_have_text("Page 2 of 20")

    page.locator("#list td").first.click()
    expect(page.locator("#task-title")).to_have_text("Work 9493")
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_be_hidden()
    expect(titles.first).to_have_text("Work 9493")

    page.get_by_role("searchbox").fill("no such thing")
    expect(matches).to_have_text("No task matches.")
    page.get_by_role("button", name="Clear").click()
    page.get_by_role("searchbox").fill(tasks[42].row.id[5:11].upper())
    expect(titles).to_have_text(["Work 42"])


def test_an_address_opens_a_task_and_back_closes_one(visit):
    tasks = [report_task(1), report_task(2)]
    page = visit(made_up(tasks), f"#task={tasks[1].row.id}")
    expect(page.locator("#task-title")).to_have_text("Work 2")
    page.get_by_label("Close").click()
    page.get_by_role("link", name="Work 1").click()
    expect(page.locator("#task-title")).to_have_text("Work 1")
    page.go_back()
    expect(page.locator("dialog")).to_be_hidden()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_page_follows_the_system_until_it_is_switched(visit, scheme):
    colours = {"light": "rgb(245, 246, 248)", "dark": "rgb(14, 17, 22)"}
    page = visit(made_up([]))
    page.emulate_media(color_scheme=scheme)
    expect(page.locator("body")).to_have_css("background-color", colours.pop(scheme))
    page.get_by_label("Switch between light and dark").click()
    expect(page.locator("body")).to_have_css("background-color", *colours.values())
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", *colours.values())


def fact(page, name):
    return page.locator(f"dialog dt:text-is('{name}') + dd")


def address_of(page):
    return page.evaluate("location.hash")


def test_a_copy_of_the_address_shows_the_same_list(visit):
    html = made_up([report_task(1, state="failed"), report_task(2), report_task(3, pipeline="light")])
    page = visit(html)

    def both_show(*titles):
        expect(page.locator("#list a")).to_have_text(titles)
        expect(visit(html, address_of(page)).locator("#list a")).to_have_text(titles)

    page.get_by_role("navigation").get_by_text("Tasks").click()
    page.get_by_label("States").select_option("failed")
    page.get_by_role("navigation").get_by_text("Savings").click()
    expect(page.locator("#savings")).to_be_focused()
    both_show("Work 1")
    page.locator("#pipelines").get_by_role("link", name="light").click()
    both_show("Work 3")
    page.go_back()
    both_show("Work 1")
    page.go_back()
    page.go_back()
    both_show("Work 1", "Work 2", "Work 3")
    expect(page.get_by_label("States")).to_have_value("")


def test_a_filter_that_no_task_has_can_be_seen(visit):
    page = visit(made_up([report_task()]), "#state=failed")
    expect(page.get_by_label("States")).to_be_visible()
    expect(page.get_by_label("States")).to_have_value("failed")


def test_the_next_page_is_in_sight_and_has_the_focus(visit):
    page = visit(made_up([report_task(at) for at in range(27)]))
    page.get_by_role("searchbox").fill("work 2")
    page.get_by_role("button", name="Clear").click()
    page.get_by_role("button", name="Next").press("Enter")
    expect(page.get_by_role("link", name="Work 25")).to_be_focused()
    expect(page.get_by_role("link", name="Work 25")).to_be_in_viewport(ratio=1)
    page.keyboard.press("Enter")
    expect(page.locator("#task-title")).to_have_text("Work 25")
    page.keyboard.press("Escape")
    expect(page.get_by_role("link", name="Work 25")).to_be_focused()
    page.wait_for_url("**#page=2")


def test_a_short_id_opens_its_task_and_one_that_is_gone_is_named(visit):
    tasks = [report_task(1, id="task-abc123-one"), report_task(2, id="task-abd456-two")]
    titles = {"abd456": "Work 2", "ab": "2 tasks begin with ab", "zzz999": "There is no task zzz999 on this page"}
    for given, title in titles.items():
        expect(visit(made_up(tasks), f"#task={given}").locator("#task-title")).to_have_text(title)


@pytest.mark.parametrize("width", [390, 768, 1280])
def test_nothing_is_out_of_sight_on_a_narrow_screen(visit, width):
    title = "Refresh the tokens that expire while a customer is paying for a basket"
    row = {"title": title, "caveats": ("not reviewed", "not tested")}
    paid = ran("review", 5, Usage(1, 123_456, cost_usd=12.5, unpriced_calls=1), "senior-dev")
    reviews = Reviews(
        "main", "a", attempts=(ReviewAttempt("review", Reviewer("cto", "claude"), paid[1].usage, 5, True),)
    )
    tasks = [
        report_task(at, state=state, cost=at + 1, stages=paid[:1], attempts=paid[1:], reviews=reviews, **row)
        for at, state in enumerate(["waiting", "dead_letter", "success"])
    ]
    page = visit(made_up(tasks))
    page.set_viewport_size({"width": width, "height": 800})
    page.get_by_role("button", name="Cost").click()
    expect(page.locator("#list tr").first.get_by_text("$3.00")).to_be_visible()
    expect(page.locator("#list tr").first.get_by_text("not tested")).to_be_visible()
    assert page.locator("#list th").first.bounding_box()["width"] > 300
    cut = """(all) => all.filter((each) => each.checkVisibility())
        .filter((each) => each.getBoundingClientRect().right > innerWidth || each.scrollWidth > each.clientWidth + 1)
        .map((each) => each.textContent)"""
    assert page.locator(".top, .top *, .card, th, td, dd, .command").evaluate_all(cut) == []


def test_a_dead_letter_leads_to_the_try_that_passed_and_back(repo, visit):
    repo.pipeline(
        {"id": "deploy", "run": "test -e $NOTES/up || exit 75"},
        {"id": "after", "run": "true", "needs": ["deploy"]},
        max_retries=0,
    )
    repo.configure()
    dead = repo.run_own(exits=1)["task_id"]
    (repo.notes / "up").touch()
    repo.run_own()
    page = visit(repo.cli("report").stdout, f"#task={dead}")
    expect(page.locator("#dead-letters")).to_have_count(0)
    expect(page.locator(".stages li", has_text="after").locator(".badge")).to_have_text("not run")
    expect(fact(page, "Commit")).to_have_text(repo.git("rev-parse", "HEAD")[:10])
    expect(fact(page, "Requeue")).to_have_count(0)
    fact(page, "Tried again").get_by_role("link").click()
    expect(page.locator(".about .badge")).to_have_text(["passed", "not tested"])
    fact(page, "Retry of").get_by_role("link").click()
    expect(page.locator(".about .badge").first).to_have_text("dead letter")


def test_a_folder_of_repositories_adds_up(tmp_path, visit):
    folder = Repo(tmp_path / "code")
    for name in ("api", "web"):
        repo = Repo.create(folder.root / name)
        repo.commit("Start", {"cart.py": "broken"})
        repo.agent("""echo fixed > cart.py; echo '{"usage": {"cost_usd": 0.25}}'""")
        edit = {"id": "edit", "agent": "senior-dev", "outputs": ["code_changes"]}
        repo.pipeline(edit, {"id": "deploy", "run": "exit 75", "needs": ["edit"]}, name="bug-fix", max_retries=0)
    parent = folder.run("Fix the total in `api/cart.py` and `web/cart.py`", exits=1)
    assert parent["usage"]["cost_usd"] == 0.5
    page = visit(folder.cli("report").stdout)
    expect(page.locator(".tiles dd").first).to_have_text("2")
    expect(page.locator("#matches")).to_contain_text("2 tasks · $0.50 · also 1 parent")
    expect(page.locator(".letters p")).to_contain_text(["the parent of 2 subtasks in code", "in web", "in api"])
    page.locator("#list tr", has_text="parent in code").get_by_text("$0.50").click()
    fact(page, "Subtasks").get_by_role("link").last.click()
    expect(page.locator(".about")).to_contain_text("request in web")
    expect(fact(page, "Part of")).to_contain_text(parent["task_id"])
    expect(visit(Repo(folder.root / "api").cli("report").stdout).locator("#list tr").first).to_contain_text("$0.50")


def test_a_failure_is_shown_although_much_was_printed_after_it(repo, visit):
    repo.pipeline({"id": "tests", "run": "python -c 'assert 1 == 2, \"wrong total\"' 2>&1; seq 60; exit 1"})
    task = repo.run_own(exits=1)["task_id"]
    log = visit(repo.cli("report").stdout, f"#task={task}").locator(".stages pre")
    expect(log).to_contain_text("AssertionError: wrong total")
    expect(log).to_contain_text(f"orch-ci show {task[5:11]} --log tests")


def test_a_waiting_task_and_a_deferred_one_say_how_to_go_on(repo, visit):
    repo.pipeline({"id": "deploy", "run": "true", "requires_approval": "always"})
    waiting = repo.run_own(exits=3)["task_id"][5:11]
    repo.commit("Say more", {"src/app.py": "print('more')\n"})
    repo.pipeline({"id": "deploy", "run": "true"})
    deferred = repo.run_own("--defer")["task_id"][5:11]
    page = visit(repo.cli("report", "--days", "7").stdout, f"#task={deferred}")
    expect(page.locator(".title")).to_contain_text("Only the last 7 days")
    expect(page.locator(".tiles")).to_contain_text("1 waiting")
    expect(page.locator("#waiting code")).to_have_text([f"orch-ci approve {waiting}", f"orch-ci resume {waiting}"])
    expect(page.locator("#list .badge")).to_have_text(["deferred", "waiting"])
    expect(fact(page, "Resume")).to_contain_text(f"orch-ci resume {deferred}")


def test_the_reviewers_and_the_savings_lead_to_tasks_that_a_search_finds_too(repo, visit):
    faults = ["The total ignores the discount.", "A refund can be claimed twice.", "Nothing closes the socket."]
    issues = [{"file": "src/cart.py", "line": 20 * at + 1, "description": each} for at, each in enumerate(faults)]

    def push(title, reply, exits):
        repo.write({"../notes/reply": json.dumps({**reply, "usage": {"cost_usd": 0.25}})})
        lines = "".join(f"step({at}, {title!r})\n" if at == 59 else f"step({at})\n" for at in range(60))
        repo.commit(title, {"src/cart.py": lines, **{f"src/part{at:02}.py": "a = 1\n" for at in range(25)}})
        return repo.run(exits=exits)

    repo.agent("cat $NOTES/reply")
    repo.commit("docs: typo", {"README.md": "# The shop\n"})
    repo.run("--commit", "HEAD")
    repo.git("switch", "--quiet", "--create", "cart")
    first = push("chore: a cart", {"approved": False, "score": 3, "blocking_issues": issues}, 1)
    ids = {each["message"]: each["id"] for each in first["findings"]}
    repo.cli("dismiss", ids[faults[1]], "--reason", "The bank refuses it")
    push(
        "chore: discounts", {"approved": False, "score": 5, "fixed": [ids[faults[0]]], "blocking_issues": issues[2:]}, 1
    )
    page = visit(repo.cli("report").stdout)
    found = page.locator("#list tr")
    expect(page.locator("#reviewers tbody tr > *")).to_have_text(
        ["senior-dev on scripted", "2", "1", "1", "1", "$0.50", "$0.50"]
    )
    page.locator("#reviewers [data-heading=Dismissed] a").click()
    expect(found).to_have_count(1)
    found.get_by_role("link").click()
    expect(page.locator(".findings")).to_contain_text("Dismissed by Test User: The bank refuses it")
    page.keyboard.press("Escape")

    expect(page.locator(".tiles .good")).to_have_text("$0.25")
    page.get_by_role("link", name="No review").click()
    expect(found.get_by_role("link")).to_have_text(["docs: typo"])
    page.get_by_role("button", name="Clear").click()
    searches = {"senior-dev": 2, "readme.md": 1, "part24.py": 2, first["head"][:8]: 1, "refund twice": 2, "ciso": 0}
    for words, matches in searches.items():
        page.get_by_role("searchbox").fill(words)
        expect(found).to_have_count(matches)
