"""The folders that toolchains need on this machine, from ``toolchains.yml``."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import bracex
import msgspec
from msgspec import Struct

from orch_ci.bundled import bundled_data

# A setting whose name speaks of a credential, or an address with one in it.
_CREDENTIAL = re.compile(rb"^[^#;=\n]*(auth(?!or)|token|password|secret|key)|://[^/@\s]+@", re.I | re.M)


class Toolchain(Struct, frozen=True):
    name: str
    programs: tuple[str, ...] = ()
    read: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()
    write: tuple[str, ...] = ()


class Toolchains(Struct, frozen=True):
    hidden: tuple[str, ...]
    installations: tuple[str, ...]
    toolchains: tuple[Toolchain, ...]

    @classmethod
    def load(cls) -> "Toolchains":
        return msgspec.convert(bundled_data("toolchains.yml"), cls)

    def readable(self) -> Iterator[Path]:
        for folder in filter(Path.is_absolute, map(Path, os.get_exec_path())):
            yield from self.installed_with(folder)
        for toolchain in self._present():
            yield from expand(toolchain.read)
            yield from filter(_holds_no_credential, expand(toolchain.settings))

    def caches(self) -> list[Path]:
        """Return the paths that toolchains write to, and make the folders among them."""
        return make_folders(path for toolchain in self._present() for path in toolchain.write)

    def installed_with(self, folder: Path) -> list[Path]:
        """Return a folder of programs, and the installation that it is part of, if it is."""
        with suppress(OSError):
            if any(any(folder.parent.glob(mark)) for mark in self.installations):
                return [folder, folder.parent]
        return [folder]

    def _present(self) -> list[Toolchain]:
        return [each for each in self.toolchains if not each.programs or any(map(shutil.which, each.programs))]


def expand(patterns: Iterable[str], folder: Path = Path()) -> list[Path]:
    """Fill in ``~``, variables and ``{a,b}``. Leave out a path whose variable is not set, or that stays relative."""
    paths = []
    for pattern in patterns:
        if all(os.environ.get(name) for name in re.findall(r"\$\{?(\w+)", pattern)):
            paths += [folder / os.path.expanduser(os.path.expandvars(each)) for each in bracex.expand(pattern)]
    return [path for path in paths if path.is_absolute()]


def make_folders(patterns: Iterable[str], folder: Path = Path()) -> list[Path]:
    """Expand the paths, and make those that end in a slash, since the kernel takes a rule only for what exists."""
    patterns = list(patterns)
    for path in expand((each for each in patterns if each.endswith("/")), folder):
        with suppress(OSError):
            path.mkdir(parents=True, exist_ok=True)
    return expand(patterns, folder)


def _holds_no_credential(file: Path) -> bool:
    return os.path.isfile(file) and os.access(file, os.R_OK) and not _CREDENTIAL.search(file.read_bytes())
