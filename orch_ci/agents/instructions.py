"""Find the texts that go into a prompt: a role's instructions, a skill's, and the repository's standards."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath

from msgspec import Struct

from orch_ci.agents.team import AGENT_FOLDERS, Team, is_member, read_team
from orch_ci.bundled import DEFAULTS
from orch_ci.config.files import read_bounded
from orch_ci.system.text import decode_text, split_front_matter

_SKILL_FOLDERS = (".claude/skills", ".opencode/skills", ".cursor/skills")
_STANDARDS = ("AGENTS.md", "CLAUDE.md")


class Instructions(Struct, frozen=True):
    """Looks up each text in the repository first, and then among our defaults."""

    # In each, the one that wins comes first.
    roots: Sequence[Path]
    configuration_folders: Sequence[Path]

    def own_roles(self) -> set[str]:
        return {path.stem for folder in self._places(*AGENT_FOLDERS) for path in folder.glob("*.md")}

    def team_path(self) -> str | None:
        """Return the folder that holds the repository's team, if it has one."""
        for folder in AGENT_FOLDERS:
            if any(is_member(path.stem) for place in self._places(folder) for path in place.glob("*.md")):
                return folder
        return None

    def team(self) -> Team:
        folders = self._places(*AGENT_FOLDERS)
        texts = {name: _first(folders, f"{name}.md") for name in self.own_roles()}
        return read_team({name: text for name, text in texts.items() if text is not None})

    def role(self, name: str) -> str | None:
        folders = [*self._places(*AGENT_FOLDERS), Path.home() / ".config/opencode/agents"]
        return first_body(_texts([*folders, DEFAULTS / "roles"], f"{name}.md"))

    def skill(self, name: str) -> str | None:
        folders = [*self._configured("skills"), *self._places(*_SKILL_FOLDERS)]
        return first_body(_texts([*folders, DEFAULTS / "skills"], f"{name}/SKILL.md"))

    def template(self, name: str) -> str | None:
        return _first(self._configured("templates"), name)

    def _configured(self, name: str) -> list[Path]:
        return [folder / name for folder in self.configuration_folders]

    def _places(self, *folders: str) -> list[Path]:
        return [root / folder for folder in folders for root in self.roots]

    def standards(self, project: str = "") -> str:
        """Return the text of AGENTS.md and CLAUDE.md. One is often a link to the other, and is then given once."""
        texts = (_first(self._places(folder), name) for folder in ("", project) for name in _STANDARDS)
        return "\n\n".join(dict.fromkeys(text.strip() for text in texts if text))

    def folder_standards(self, paths: Iterable[str], project: str = "") -> dict[str, str]:
        """Return each AGENTS.md and CLAUDE.md of the folders that hold these paths, but for those in ``standards``."""
        folders = {str(folder) for path in paths for folder in PurePosixPath(path).parents} - {".", project}
        found: dict[str, str] = {}
        for folder in sorted(folders):
            texts: dict[str, str] = {}
            for name in _STANDARDS:
                places = [root / folder for root in self.roots if _stays_inside(root / folder / name, root)]
                if text := _first(places, name):
                    texts.setdefault(text.strip(), f"{folder}/{name}")
            found |= {path: text for text, path in texts.items()}
        return found


def first_body(texts: Iterable[str]) -> str | None:
    """Return the first text that has more than front matter, without it. Some files only choose a model."""
    return next(filter(None, (split_front_matter(text)[1].strip() for text in texts)), None)


def _stays_inside(path: Path, root: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(root.resolve())


def _first(folders: list[Path], name: str) -> str | None:
    return next(_texts(folders, name), None)


def _texts(folders: list[Path], name: str) -> Iterator[str]:
    paths = (folder / name for folder in folders if ".." not in Path(name).parts and not name.startswith("/"))
    return (decode_text(read_bounded(path)) for path in paths if os.path.isfile(path))
