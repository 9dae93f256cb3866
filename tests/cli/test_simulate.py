import json

import pytest

from orch_ci.git.history import UnknownRevisionError
from tests.support.repo import Repo


def lines(number, value=1):
    return "".join(f"value_{at} = {value}\n" for at in range(number))


@pytest.fixture
def history(tmp_path):
    """Five changes land: a large one, prose, one line, a pull request of three commits, and a fix for the one line."""
    repo = Repo.create(tmp_path / "shop")
    ids = {
        "large": repo.commit("chore: start", {"cart.py": lines(100)}),
        "prose": repo.commit("docs: explain", {"README.md": "A shop.\n"}),
        "small": repo.commit("chore: set a rate", {"tax.py": "rate = 1\n"}),
    }
    repo.git("switch", "--quiet", "--create", "topic")
    repo.commit("Begin", {"stock.py": lines(10)})
    repo.commit("fix: my own slip", {"stock.py": lines(10, 2)})
    repo.commit("Go on", {"stock.py": lines(12, 2)})
    repo.git("switch", "--quiet", "main")
    repo.git("merge", "--no-ff", "topic", "-m", "Merge pull request #1 from a/topic\n\nrefactor: keep the stock apart")
    ids["merge"] = repo.git("rev-parse", "HEAD")
    ids["fix"] = repo.commit("fix: the wrong rate", {"tax.py": "rate = 2\n"})
    return repo, ids


def by_sha(simulation):
    return {change["sha"]: change for change in simulation["changes"]}


def test_it_counts_reviews_and_misses_at_each_floor_and_touches_nothing(history):
    repo, ids = history
    repo.agent("touch $NOTES/agent")
    repo.configure(commands={"test": f"touch {repo.notes}/tests"})
    before = repo.checkout_state(), sorted((repo.root / ".git").rglob("*"))
    found = repo.json("simulate", "--review-cost", "0.5")
    assert (repo.checkout_state(), sorted((repo.root / ".git").rglob("*"))) == before
    assert list(repo.notes.iterdir()) == []

    assert list(by_sha(found)) == list(ids.values())[::-1]
    assert found["everything"] == {"reviewed": 5, "reviews": 5, "cost_usd": 2.5, "missed": []}
    assert found["routed"] == {"reviewed": 4, "reviews": 4, "cost_usd": 2, "missed": []}
    assert sum(route["changes"] for route in found["routes"]) == 5
    floors = {each["floor"]: each["totals"] for each in found["floors"]}
    assert floors[0] == found["routed"]
    assert floors[0.1] == {"reviewed": 2, "reviews": 2, "cost_usd": 1, "missed": [ids["small"]]}
    assert by_sha(found)[ids["small"]]["fixed_by"] == [ids["fix"]]


def test_a_merge_is_one_change_under_its_title_which_only_later_changes_blame(history):
    repo, ids = history
    merged = by_sha(repo.json("simulate"))[ids["merge"]]
    assert (merged["subject"], merged["is_merge"], merged["fixed_by"]) == ("refactor: keep the stock apart", True, [])
    fix = repo.commit("fix: count the stock (#2)", {"stock.py": lines(12, 3)})
    assert by_sha(repo.json("simulate", "-n", "3"))[ids["merge"]]["fixed_by"] == [fix]


def test_the_oldest_change_may_fix_a_file_that_is_now_gone(repo):
    repo.commit("Count the stock", {"stock.py": "count = 1\n"})
    repo.commit("fix: count again", {"stock.py": "count = 2\n"})
    repo.git("mv", "stock.py", "store.py")
    repo.git("commit", "-m", "Move it")
    assert [change["fixed_by"] for change in by_sha(repo.json("simulate", "-n", "2")).values()] == [[], []]


def test_each_commit_gets_the_route_that_classify_gives(history):
    repo, _ = history
    repo.commit("chore: tidy\n\npipeline: gone", {"auth/login.py": lines(3)})
    rows = map(json.loads, repo.cli("classify", "--log", "HEAD").stdout.splitlines())
    expected = {row["sha"]: (row["risk"], row["pipeline"], row["reviewers"]) for row in rows}
    changes = by_sha(repo.json("simulate", "--each-commit"))
    assert len(changes) == 8
    for sha, change in changes.items():
        assert (change["risk"], change["route"]["pipeline"], change["route"]["reviewers"]) == expected[sha]


def test_a_proposed_configuration_lists_the_routes_that_it_changes(history):
    repo, ids = history
    repo.write({"proposed/orch-ci.yml": "review: {floor: 0.15}\n"})
    found = repo.json("simulate", "--config", "proposed")
    changed = found["comparison"]["changed"]
    assert [each["sha"] for each in changed] == [ids["fix"], ids["small"]]
    assert (changed[0]["current"]["reviewers"], changed[0]["proposed"]["reviewers"]) == (["senior-dev"], [])
    assert (found["comparison"]["current"]["reviews"], found["routed"]["reviews"]) == (4, 2)

    repo.configure(review={"floor": 0.15})  # An edit in place is compared with what is committed.
    done = repo.cli("simulate", "--config", "configurations")
    assert "changes 2 routes" in done.stdout
    assert f"Missed as configured\n  {ids['small'][:8]}" in done.stdout
    assert "Replaying 5 changes" in done.stderr


def test_a_cost_follows_the_back_end_and_the_diff_less_its_lock_files(history):
    repo, ids = history
    locked = repo.commit("chore: lock", {"cart.py": lines(200), "uv.lock": lines(9000)})
    endpoint = {"type": "openai", "base_url": "http://localhost:1/v1", "model": "any"}
    repo.configure(
        backends={
            "dear": endpoint | {"prices": {"input": 1000, "output": 0}},
            "free": endpoint | {"prices": {"input": 0, "output": 0}},
        },
        agents={"default": "dear"},
        review={"low": {"below": 0.1, "backend": "free"}},
    )
    found = repo.json("simulate")
    changes = by_sha(found)
    assert (changes[ids["small"]]["route"]["cheaper_backend"], changes[ids["small"]]["cost_usd"]) == ("free", 0)
    prompt_and_diff = pytest.approx((2500 + len(lines(100)) / 4) / 1000, rel=0.05)
    assert [changes[sha]["cost_usd"] for sha in (ids["large"], locked)] == [prompt_and_diff] * 2
    assert any(each.startswith("dear costs what its prices say: $1000") for each in found["assumptions"])


def test_a_back_end_costs_what_its_reviews_in_the_record_did(history):
    repo, ids = history
    repo.agent(
        """
        case $ORCH_UNIT in cto) cost=0.1;; ciso) cost=0.2;; *) cost=0.9;; esac
        echo '{"approved": true, "score": 9, "usage": {"cost_usd": '$cost'}}'
        """
    )
    panel = {"id": "panel", "review": {"reviewers": [{"agent": "cto"}, {"agent": "ciso"}]}}
    repo.pipeline({"id": "review", "agent": "senior-dev", "inputs": ["code_changes"]}, panel)
    assert repo.run_own("--commit", "HEAD")["usage"]["cost_usd"] == 1.2
    found = repo.json("simulate")
    assert by_sha(found)[ids["large"]]["cost_usd"] == 0.4
    assert found["assumptions"][0].endswith("the mean of 3 reviews in the record.")
    assert "guess" not in " ".join(found["assumptions"])

    free = "backends: {scripted: {command: [sh], prices: {input: 0, output: 0}}}\nagents: {default: scripted}\n"
    repo.write({"proposed/orch-ci.yml": free})
    found = repo.json("simulate", "--config", "proposed")
    assert (found["comparison"]["current"]["cost_usd"], found["routed"]["cost_usd"]) == (1.6, 0)


def test_a_shallow_clone_gives_only_its_whole_changes(history):
    repo, _ = history
    assert "--unshallow" in repo.clone("one", "--depth=1").error("simulate", exits=5)
    done = repo.clone("two", "--depth=2").cli("simulate")
    assert done.stdout.startswith("1 change ·")
    assert "--unshallow" in done.stderr


@pytest.mark.parametrize("revision", ["HEAD~3", "HEAD~1..HEAD"])
def test_a_range_or_a_commit_beyond_a_shallow_clone_is_refused_without_a_fetch(history, revision):
    clone = history[0].clone("two", "--depth=2")
    before = (clone.root / ".git/shallow").read_text()
    assert "--last" in clone.error("simulate", revision, exits=UnknownRevisionError.exit_code)
    assert (clone.root / ".git/shallow").read_text() == before


def test_a_fix_that_also_raises_the_version_does_not_blame_the_release_before_it(history):
    repo, ids = history
    release = repo.commit("Release", {"about.py": '__version__ = "1.0.0"\n'})
    fix = repo.commit("fix: the rate again", {"tax.py": "rate = 3\n", "about.py": '__version__ = "1.0.1"\n'})
    changes = by_sha(repo.json("simulate"))
    assert (changes[release]["fixed_by"], changes[ids["fix"]]["fixed_by"]) == ([], [fix])
