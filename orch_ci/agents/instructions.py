"""Find the texts that go into a prompt: a role's instructions, a skill's, and the repository's standards."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from orch_ci.agents.team import AGENT_FOLDERS, Team, is_member, read_team
from orch_ci.bundled import DEFAULTS
from orch_ci.config.files import read_bounded
from orch_ci.system.text import as_written

_FRONT_MATTER = re.compile(r"\A---[ \t]*\n.*?^---[ \t]*$", re.S | re.M)
_SKILL_FOLDERS = (".claude/skills", ".opencode/skills", ".cursor/skills")
_STANDARDS = ("AGENTS.md", "CLAUDE.md")


@dataclass(frozen=True)
class Instructions:
    """The repository's own text where it has one, else ours."""

    root: Path
    configuration_folder: Path

    def own_roles(self) -> set[str]:
        return {path.stem for folder in AGENT_FOLDERS for path in (self.root / folder).glob("*.md")}

    def team_path(self) -> str | None:
        """The folder that holds the repository's team."""
        return next(
            (folder for folder in AGENT_FOLDERS for path in (self.root / folder).glob("*.md") if is_member(path.stem)),
            None,
        )

    def team(self) -> Team:
        folders = [self.root / folder for folder in AGENT_FOLDERS]
        return read_team(
            {name: text for name in self.own_roles() if (text := _first(folders, f"{name}.md")) is not None}
        )

    def role(self, name: str) -> str | None:
        folders = [*(self.root / folder for folder in AGENT_FOLDERS), Path.home() / ".config/opencode/agents"]
        return body_of(_first([*folders, DEFAULTS / "roles"], f"{name}.md"))

    def skill(self, name: str) -> str | None:
        folders = [self.configuration_folder / "skills", *(self.root / folder for folder in _SKILL_FOLDERS)]
        return body_of(_first([*folders, DEFAULTS / "skills"], f"{name}/SKILL.md"))

    def template(self, name: str) -> str | None:
        return _first([self.configuration_folder / "templates"], name)

    def standards(self, project: str = "") -> str:
        """One of these files is often a link to the other, and is then given once."""
        texts = (_first([self.root / folder], name) for folder in ("", project) for name in _STANDARDS)
        return "\n\n".join(dict.fromkeys(text.strip() for text in texts if text))


def body_of(text: str | None) -> str | None:
    """Front matter is for editors, and often not even valid YAML."""
    return text and _FRONT_MATTER.sub("", text).strip()


def _first(folders: list[Path], name: str) -> str | None:
    paths = (folder / name for folder in folders if ".." not in Path(name).parts and not name.startswith("/"))
    return next((as_written(read_bounded(path)) for path in paths if os.path.isfile(path)), None)
