import pytest

PIPELINE = "configurations/pipelines/own.yml"
GOOD, BAD = "stages: [{id: one, run: make}]\n", "stages: [{id: one, run: make, timeout_minutes: soon}]\n"
TABLE = {"configurations/routing-table.yml": "classification: {task_types: {a: {}}, fallback: {pipeline: own}}\n"}


@pytest.fixture
def shop(shop):
    return shop.install("pre-commit")


def commit(shop, *flags, **more):
    return shop.tries("commit", "--quiet", "-m", "Configure", *flags, **more)


def test_the_index_counts_and_not_the_working_tree(shop):
    shop.stage({PIPELINE: BAD})
    shop.write({PIPELINE: GOOD})
    assert f"{PIPELINE}:1:48: error[wrong-type]" in commit(shop, refused=True)
    assert commit(shop, "--all") == ""
    shop.stage({"README.md": "# The shop\n"})
    shop.write({PIPELINE: BAD})
    assert "wrong-type" in commit(shop, PIPELINE, refused=True)
    assert commit(shop) == ""


def test_a_pipeline_that_is_not_added_or_is_deleted_is_missing(shop):
    shop.stage(TABLE)
    shop.write({PIPELINE: GOOD})
    assert "unknown-pipeline" in commit(shop, refused=True)
    shop.git("add", PIPELINE)
    commit(shop)
    shop.git("rm", "--quiet", PIPELINE)
    assert "unknown-pipeline" in commit(shop, refused=True)


def test_a_warning_is_given_once(shop):
    shop.stage({PIPELINE: GOOD + "colour: red\n"})
    assert "warning[unknown-key]" in commit(shop)
    assert commit(shop, "--allow-empty") == ""


def test_a_linked_file_is_followed(shop):
    shop.stage({"elsewhere.yml": BAD, **TABLE})
    (shop.root / PIPELINE).parent.mkdir()
    (shop.root / PIPELINE).symlink_to("../../elsewhere.yml")
    shop.git("add", PIPELINE)
    said = commit(shop, refused=True)
    assert "wrong-type" in said
    assert "unknown-pipeline" not in said
