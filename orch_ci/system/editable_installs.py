"""Keep the user's Python environment working after ``pip install -e .`` has run in a private copy."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from orch_ci.system.files import write_whole

LIST_SITE_FOLDERS = r"""python3 -I -c 'import site; print(*site.getsitepackages(), site.USER_SITE, sep="\n")'"""
_MAY_NAME_A_PROJECT = ("*.pth", "*.egg-link", "*editable*.py", "*.dist-info/direct_url.json")
_NOTE = "site-folders"


def note_site_folders(site_folders: Iterable[Path], scratch: Path, checkout: Path) -> None:
    """Note where a copy in ``scratch`` may get installed. It is on disk, so that it outlasts a killed run."""
    write_whole(scratch / _NOTE, b"\0".join(map(bytes, [checkout, *site_folders])))


def point_at_checkout(scratch: Path) -> None:
    """Make what is installed from a copy in ``scratch`` as if it had been installed from the checkout."""
    if not (scratch / _NOTE).exists():
        return
    checkout, *site_folders = (Path(os.fsdecode(each)) for each in (scratch / _NOTE).read_bytes().split(b"\0"))
    a_copy = re.compile(re.escape(os.fsencode(scratch)) + rb"/copy-\d+")
    for file in (file for folder in site_folders for glob in _MAY_NAME_A_PROJECT for file in folder.glob(glob)):
        with suppress(OSError):  # Then the setup could not have written it either.
            content, found = a_copy.subn(lambda _: os.fsencode(checkout), file.read_bytes())
            if found:
                file.write_bytes(content)
