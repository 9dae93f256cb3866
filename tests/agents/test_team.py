from pathlib import Path

import pytest

from orch_ci.agents.instructions import Instructions
from orch_ci.agents.team import read_scope, read_team
from orch_ci.git.repository import Repository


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


@pytest.mark.parametrize(
    "text",
    [
        "\n---\nscope: web/, *.{css,js} # the pages\nmodel: a/b\n---\n",
        "---\nscope: |\n  web/\n  *.{css,js}\n---\n",
        '---\nglobs: [\n  "web/",\n  "*.{css, js}"\n]\n---\n',
        "---\nscope:\n\n- web\\\n# and\n- “*.{css,js}”\n...\n",
        "---\nscope: All of web/ and any *.{css,js}.\n---\n",
        "scope: web/, *.{css,js}\n",
        "**Scope:** `web/`, `*.{css,js}`, not `api/`\n",
        "Scope\n-----\n1. **web/** has the pages\n2. *.{css,js}\n3. CI/CD\n",
        "## 📁 Scope\n### Pages\n```\nweb/\n*.{css,js}\n```\n### Out of scope\n- api/\n## Style\n- a/b\n",
    ],
)
def test_each_is_the_same_scope(text):
    assert read_scope(text) == ("web/", "*.{css,js}")


@pytest.mark.parametrize("text", ["Files: keep them small.\n", "---\nscope: All that users see\n---\n"])
def test_a_sentence_is_no_scope(text):
    assert read_scope(text) == ()


def test_the_closest_scope_wins_and_devops_has_one_of_its_own():
    team = read_team({"dev-all": "scope: src/**", "dev-db": "scope: src/db/**", "devops": "You ship."})
    assert [team.owner([path]) for path in ("src/a.py", "src/db/a.py", "Dockerfile")] == ["dev-all", "dev-db", "devops"]


def test_the_first_role_file_with_a_text_serves(tmp_path):
    files = [tmp_path / folder / "ciso.md" for folder in (".opencode/agents", ".claude/agents", ".cursor/agents")]
    files.append(Path.home() / ".config/opencode/agents/ciso.md")
    for number, file in enumerate(files):
        file.parent.mkdir(parents=True)
        file.write_text(f"\r\n---\r\nname: a: b: [\r\n---\r\nText {number}", encoding="utf-16")
    instructions = Instructions(tmp_path, tmp_path)
    for number, file in enumerate(files):
        assert instructions.role("ciso") == f"Text {number}"
        file.write_text("---\nmodel: haiku\n---\n")
    assert instructions.role("ciso").startswith("You look for ways")


def test_a_word_of_denial_in_a_path_denies_nothing():
    assert read_scope("## Scope\n- not-found/**\n- `src/avoid/**`\n\nNever `db/`.") == ("not-found/**", "src/avoid/**")


@pytest.mark.parametrize(
    ("target", "read"),
    [("../credentials", ""), (".env", ""), ("../team-rules.mdc", "Text."), (".cursorrules", "Text.")],
)
def test_a_link_leads_only_to_prose_or_a_tracked_file(repo, target, read):
    repo.commit("Add rules", {".cursorrules": "Text."})
    repo.write({target: "Text."})
    (repo.root / "AGENTS.md").symlink_to(target)
    assert Instructions(repo.root, repo.root, checkout=Repository.find(repo.root)).standards() == read
