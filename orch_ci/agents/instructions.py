"""Find the texts that go into a prompt: a role's instructions, a skill's, and the repository's standards."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from msgspec import Struct

from orch_ci.agents.team import AGENT_FOLDERS, Team, is_member, read_team
from orch_ci.bundled import DEFAULTS
from orch_ci.config.files import read_bounded
from orch_ci.git.repository import Repository
from orch_ci.git.sparse import left_out_file, left_out_names
from orch_ci.system.text import decode_text, split_front_matter

_SKILL_FOLDERS = (".claude/skills", ".opencode/skills", ".cursor/skills")
_PROSE = (".md", ".mdc", ".markdown", ".txt")
_STANDARDS = ("AGENTS.md", "CLAUDE.md")


class Instructions(Struct, frozen=True):
    """Looks up each text in the repository first, and then among our defaults."""

    root: Path
    configuration_folder: Path
    extended_folders: tuple[Path, ...] = ()  # The one that wins comes first.
    checkout: Repository | None = None  # If it is sparse, what it leaves out counts too.

    def own_roles(self) -> set[str]:
        return {role for folder in AGENT_FOLDERS for role in self._roles_in(self.root / folder)}

    def team_path(self) -> str | None:
        """Return the folder that holds the repository's team, if it has one."""
        for folder in AGENT_FOLDERS:
            if any(map(is_member, self._roles_in(self.root / folder))):
                return folder
        return None

    def team(self) -> Team:
        folders = [self.root / folder for folder in AGENT_FOLDERS]
        texts = {name: self._first(folders, f"{name}.md") for name in self.own_roles()}
        return read_team({name: text for name, text in texts.items() if text is not None})

    def role(self, name: str) -> str | None:
        folders = [*(self.root / folder for folder in AGENT_FOLDERS), Path.home() / ".config/opencode/agents"]
        return first_body(self._texts([*folders, DEFAULTS / "roles"], f"{name}.md"))

    def skill(self, name: str) -> str | None:
        folders = [*self._configured("skills"), *(self.root / folder for folder in _SKILL_FOLDERS)]
        return first_body(self._texts([*folders, DEFAULTS / "skills"], f"{name}/SKILL.md"))

    def template(self, name: str) -> str | None:
        return self._first(self._configured("templates"), name)

    def _configured(self, name: str) -> list[Path]:
        return [folder / name for folder in (self.configuration_folder, *self.extended_folders)]

    def standards(self, project: str = "") -> str:
        """Return the text of AGENTS.md and CLAUDE.md. One is often a link to the other, and is then given once."""
        texts = (self._first([self.root / folder], name) for folder in ("", project) for name in _STANDARDS)
        return "\n\n".join(dict.fromkeys(text.strip() for text in texts if text))

    def folder_standards(self, paths: Iterable[str], project: str = "") -> dict[str, str]:
        """Return each AGENTS.md and CLAUDE.md of the folders that hold these paths, but for those in ``standards``."""
        folders = {str(folder) for path in paths for folder in PurePosixPath(path).parents} - {".", project}
        found: dict[str, str] = {}
        for folder in sorted(folders):
            texts: dict[str, str] = {}
            for name in _STANDARDS:
                is_inside = Path(os.path.realpath(self.root / folder / name)).is_relative_to(self.root.resolve())
                if is_inside and (text := self._first([self.root / folder], name)):
                    texts.setdefault(text.strip(), f"{folder}/{name}")
            found |= {path: text for text, path in texts.items()}
        return found

    def _roles_in(self, folder: Path) -> set[str]:
        left_out = (folder / name for name in left_out_names(self.checkout, folder))
        return {path.stem for path in (*folder.glob("*.md"), *left_out) if path.suffix == ".md"}

    def _first(self, folders: list[Path], name: str) -> str | None:
        return next(self._texts(folders, name), None)

    def _texts(self, folders: list[Path], name: str) -> Iterator[str]:
        if ".." in Path(name).parts or name.startswith("/"):
            return
        for path in (folder / name for folder in folders):
            if self._leads_to_a_private_file(path):
                continue
            content = read_bounded(path) if os.path.isfile(path) else left_out_file(self.checkout, path)
            if content is not None:
                yield decode_text(content)

    def _leads_to_a_private_file(self, path: Path) -> bool:
        """A link may lead to prose or to a tracked file. A branch could make one that leads to a key, or to .env."""
        target = Path(os.path.realpath(path))
        if target.suffix in (path.suffix, *_PROSE):
            return False
        if self.checkout and target.is_relative_to(self.checkout.root):
            return self.checkout.ask("ls-files", "--error-unmatch", "--", f":(literal){target}") is None
        return not target.is_relative_to(self.root.resolve())


def first_body(texts: Iterable[str]) -> str | None:
    """Return the first text that has more than front matter, without it. Some files only choose a model."""
    return next(filter(None, (split_front_matter(text)[1].strip() for text in texts)), None)
