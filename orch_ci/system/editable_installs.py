"""Keep the user's Python environment working after ``pip install -e .`` has run in a private copy."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

LIST_SITE_FOLDERS = r"""python3 -I -c 'import site; print(*site.getsitepackages(), site.USER_SITE, sep="\n")'"""
_MAY_NAME_A_PROJECT = ("*.pth", "*.egg-link", "*editable*.py", "*.dist-info/direct_url.json")


def point_at_checkout(site_folders: Iterable[Path], scratch: Path, checkout: Path) -> None:
    """Make what is installed from a copy in ``scratch`` as if it had been installed from the checkout."""
    a_copy = re.compile(re.escape(os.fsencode(scratch)) + rb"/copy-\d+")
    for file in (file for folder in site_folders for glob in _MAY_NAME_A_PROJECT for file in folder.glob(glob)):
        with suppress(OSError):  # Then the setup could not have written it either.
            content, found = a_copy.subn(lambda _: os.fsencode(checkout), file.read_bytes())
            if found:
                file.write_bytes(content)
