"""Find the texts that go into a prompt: a role's instructions and a skill's."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from orch_ci.bundled import DEFAULTS
from orch_ci.config.files import read_bounded

_FRONT_MATTER = re.compile(r"\A---[ \t]*\n.*?^---[ \t]*$", re.S | re.M)
_AGENT_FOLDERS = (".opencode/agents", ".claude/agents", ".cursor/agents")
_SKILL_FOLDERS = (".claude/skills", ".opencode/skills", ".cursor/skills")


@dataclass(frozen=True)
class Instructions:
    """The repository's own text where it has one, else ours."""

    root: Path
    configuration_folder: Path

    def own_roles(self) -> set[str]:
        return {path.stem for folder in _AGENT_FOLDERS for path in (self.root / folder).glob("*.md")}

    def team_path(self) -> str | None:
        """The folder that holds the repository's team. Advisers alone, or a tech-lead, are no team."""
        members = ("dev-*.md", "reviewer-*.md", "sme-*.md", "qa-*.md", "devops*.md")
        return next(
            (folder for folder in _AGENT_FOLDERS for each in members if any((self.root / folder).glob(each))), None
        )

    def role(self, name: str) -> str | None:
        folders = [
            *(self.root / folder for folder in _AGENT_FOLDERS),
            Path.home() / ".config/opencode/agents",
        ]
        return _first([*folders, DEFAULTS / "roles"], f"{name}.md")

    def skill(self, name: str) -> str | None:
        folders = [self.configuration_folder / "skills", *(self.root / folder for folder in _SKILL_FOLDERS)]
        return _first([*folders, DEFAULTS / "skills"], f"{name}/SKILL.md")


def _first(folders: list[Path], name: str) -> str | None:
    for path in (folder / name for folder in folders if ".." not in Path(name).parts and not name.startswith("/")):
        if os.path.isfile(path):
            text = read_bounded(path).decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
            return _FRONT_MATTER.sub("", text).strip()  # It is for editors, and often not even valid YAML.
    return None
