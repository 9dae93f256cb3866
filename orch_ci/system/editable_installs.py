"""The program that points an environment's editable installs from a private copy back at the checkout.

``pip install -e .`` in ``commands.setup`` makes the active environment import from a folder that is about to go.
Afterwards it is as if the user had typed that in the checkout. The environment's own Python runs this file, so it has
only the standard library, and may be old.
"""

import os
import re
import site
import sys
from pathlib import Path

_MAY_NAME_A_PROJECT = ("*.pth", "*.egg-link", "__editable__*.py", "_editable_impl_*.py", "*.dist-info/direct_url.json")


def main(copy: str, checkout: str) -> None:
    folders = [Path(each) for each in (*site.getsitepackages(), site.getusersitepackages())]
    outside = [folder for folder in folders if Path(copy) not in folder.resolve().parents]
    names_copy = re.compile(re.escape(os.fsencode(copy)) + rb"\b")
    for file in (file for folder in outside for glob in _MAY_NAME_A_PROJECT for file in folder.glob(glob)):
        content, found = names_copy.subn(lambda _: os.fsencode(checkout), file.read_bytes())
        if found:
            file.write_bytes(content)


if __name__ == "__main__":
    main(*sys.argv[1:])
