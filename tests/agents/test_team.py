import pytest

from orch_ci.agents.team import read_team


@pytest.mark.parametrize(
    "text",
    [
        "---\nscope: web/**\n---\n",
        "---\nfile_scope:\n  - web/\n---\n",
        "## File scope\n\n- web/**\n\n## Style\n\nSee `api/`.\n",
        "## Scope\n\nYou own `web/`. Never edit `api/`.\n",
        "## Scope\n\n- web/ (the pages)\n\nDo not touch:\n\n- api/\n",
    ],
)
def test_a_scope_as_people_write_it(text):
    team = read_team({"dev-any": "You do the rest.", "dev-web": text})
    assert (team.owner(["web/a.js"]), team.owner(["api/a.py"])) == ("dev-web", "dev-any")
