"""Make the first settings, and write them with the other files of ``init``."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import yaml
from msgspec import Struct

from orch_ci.bundled import DEFAULTS
from orch_ci.config.detection.ecosystems import Ecosystem
from orch_ci.config.files import kind_of, label
from orch_ci.git.repository import Repository
from orch_ci.git.sparse import left_out_file
from orch_ci.markup import render

AGENT_PROGRAMS = {
    "claude": "claude",
    "gemini": "gemini",
    "codex": "codex",
    "opencode": "opencode",
    "cursor": "cursor-agent",
}
_SETTINGS = "orch-ci.yml"


class StarterFiles(Struct, frozen=True):
    written: tuple[str, ...]
    kept: tuple[str, ...]


def write_starter(
    repository: Repository, folder: Path, settings: str, others: Mapping[str, str], *, full: bool
) -> StarterFiles:
    """Write the starter files and ``others`` (by path in the repository), keeping any file that exists."""
    root, written, kept = repository.root, [], []
    files = {folder / name: text for name, text in _starter_files(settings, full)}
    for path, text in (files | {root / name: text for name, text in others.items()}).items():
        spellings = (path, path.with_suffix(".yaml"))
        existing = [each for each in spellings if os.path.lexists(each) or left_out_file(repository, each) is not None]
        if existing:
            kept.append(label(existing[0]))
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        written.append(label(path))
    return StarterFiles(tuple(written), tuple(kept))


def starter_settings(ecosystem: Ecosystem | None, backend: str | None) -> str:
    packages = {
        name: {key: value for key, value in asdict(package).items() if value}
        for name, package in (ecosystem.packages if ecosystem else {}).items()
    }
    context = {
        "ecosystem": ecosystem,
        "commands": _section("commands", ecosystem.commands if ecosystem else {}),
        "packages": _section("packages", packages),
        "backend": backend,
        "programs": [backend for backend, program in AGENT_PROGRAMS.items() if shutil.which(program)],
    }
    return render(f"{_SETTINGS}.j2", context)


def _starter_files(settings: str, full: bool) -> Iterator[tuple[str, str]]:
    if not full:
        yield _SETTINGS, settings
        return
    defaults = (DEFAULTS / _SETTINGS).read_text(encoding="utf-8").partition("\n")[2]
    yield _SETTINGS, settings + defaults
    for path in sorted(DEFAULTS.rglob("*.yml")):
        name = path.relative_to(DEFAULTS).as_posix()
        if kind_of(name) and name != _SETTINGS:
            yield name, path.read_text(encoding="utf-8")


class _Dumper(yaml.SafeDumper):
    """Writes a list on one line."""

    def represent_sequence(
        self, tag: str, sequence: Iterable[Any], flow_style: bool | None = None
    ) -> yaml.SequenceNode:
        return super().represent_sequence(tag, sequence, flow_style=True)


def _section(key: str, values: Mapping[str, object]) -> str:
    if not values:
        return ""
    return yaml.dump({key: values}, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 20)
