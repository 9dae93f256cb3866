"""Take secrets, this machine's paths and terminal escapes out of text that is stored or shown."""

import re
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from orch_ci.system.files import SCRATCH_PREFIX, scratch_root
from orch_ci.system.masking import MASK, Masker
from orch_ci.system.secret_names import surely_names_a_secret
from orch_ci.system.secret_values import secret_values
from orch_ci.wording import printable


class Redactor:
    def __init__(self, root: Path, backend_keys: Iterable[str] = ()) -> None:
        self.masker = Masker(secret_values(backend_keys))
        self._places = [
            *((path, rf"/{SCRATCH_PREFIX}\w+/copy-\d+", ".") for path in _spellings(scratch_root())),
            *((path, "", ".") for path in _spellings(root)),
            *((path, "", "~") for path in _spellings(Path.home())),
            *((path, "", "$TMPDIR") for path in _spellings(Path(tempfile.gettempdir()))),
        ]

    def text(self, text: str) -> str:
        if not text:
            return text
        text = self.masker.mask(printable(text))
        for path, rest, name in self._places:
            if path in text:
                text = re.sub(rf"(?<![\w.~-]){re.escape(path)}{rest}(?!\.?[\w-])", name, text)
        return text

    def data(self, value: Any) -> Any:
        """Redact every string in JSON-like data."""
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            return {self.text(key): self._field(key, item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.data(item) for item in value]
        return value

    def _field(self, key: str, value: Any) -> Any:
        if isinstance(value, str) and value and surely_names_a_secret(key):
            return MASK
        return self.data(value)


def _spellings(folder: Path) -> list[str]:
    """Return the folder's path with and without its links resolved, the longer first. The root folder has none."""
    return sorted({str(path) for path in (folder, folder.resolve()) if path.name}, key=len, reverse=True)
