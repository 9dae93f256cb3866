"""Where the default configuration and the schemas are."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel carries both folders inside the package; in a checkout they stand beside it.
_ROOT = _PACKAGE / "_bundled" if (_PACKAGE / "_bundled").is_dir() else _PACKAGE.parent

DEFAULTS = _ROOT / "configurations"
SCHEMAS = _ROOT / "schemas"
