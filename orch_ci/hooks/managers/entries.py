"""Add an entry to someone else's JSON, YAML or TOML file, or take it out, and keep the file's comments and layout."""

import json
import re
import sys
from collections.abc import Callable, Sequence
from textwrap import indent
from typing import Any

import msgspec
import yaml

from orch_ci.hooks.managers.manager import UneditableError

Keys = Sequence[str]
_PARSERS: dict[str, Callable[[str], Any]] = {
    ".json": json.loads,
    ".toml": msgspec.toml.decode,
    ".yaml": yaml.safe_load,
    ".yml": yaml.safe_load,
}


def entry(suffix: str, text: str, keys: Keys) -> Any:
    found: Any = _parse(suffix, text)
    for key in keys:
        found = _mapping(found).get(key)
    return found


def with_entry(suffix: str, text: str, keys: Keys, value: Any) -> str:
    wanted = _with(_parse(suffix, text), keys, value)
    if suffix == ".json":
        return _json_like(text, wanted)
    ended = text if text.endswith("\n") or not text else text + "\n"
    if suffix == ".toml":
        pairs = "".join(f"{name} = {json.dumps(each)}\n" for name, each in value.items())
        return _checked(suffix, f"{ended}\n[{'.'.join(keys)}]\n{pairs}", wanted)
    return _checked(suffix, _add_to_yaml(ended, keys, value), wanted)


def without_entry(suffix: str, text: str, keys: Keys) -> str:
    """Take the entry out, and with it the keys above that hold nothing else."""
    if entry(suffix, text, keys) is None:
        return text
    wanted = _with(_parse(suffix, text), keys, None)
    if suffix == ".json":
        return _json_like(text, wanted)
    if suffix == ".toml":
        return _checked(suffix, re.sub(rf"\n?\[{re.escape('.'.join(keys))}\]\n(\w+ = .*\n?)*", "", text), wanted)
    return _checked(suffix, _remove_from_yaml(text, keys), wanted)


def _parse(suffix: str, text: str) -> dict[str, Any]:
    if suffix not in _PARSERS:
        raise UneditableError("it is not JSON, YAML or TOML")
    try:
        return _mapping(_PARSERS[suffix](text))
    except (ValueError, msgspec.DecodeError, yaml.YAMLError):
        raise UneditableError(f"it is not valid {suffix[1:].upper()}") from None


def _mapping(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict | None):
        raise UneditableError("it has something else where keys are expected")
    return value or {}


def _with(data: Any, keys: Keys, value: Any) -> Any:
    """Return a copy of the data with this value set, or taken out if it is None."""
    if not keys:
        return value
    changed = dict(_mapping(data))
    changed[keys[0]] = _with(changed.get(keys[0]), keys[1:], value)
    if not changed[keys[0]]:
        del changed[keys[0]]
    return changed


def _checked(suffix: str, text: str, wanted: dict[str, Any]) -> str:
    """Refuse an edit that changes more than was meant, as one under a YAML anchor would."""
    if _parse(suffix, text) != wanted:
        raise UneditableError("its layout or its anchors are in the way")
    return text


def _json_like(text: str, data: dict[str, Any]) -> str:
    """Write the data as npm would: with the indentation and the ending that the text has."""
    indented = re.search(r"\n([ \t]+)", text)
    return json.dumps(data, indent=indented[1] if indented else 2, ensure_ascii=False) + text[len(text.rstrip()) :]


def _yaml_path(text: str, keys: Keys) -> list[tuple[yaml.Node, yaml.Node]]:
    """Return the nodes of each key and its value, for as many of the keys as the text has."""
    path, node = [], yaml.compose(text, yaml.SafeLoader)
    for key in keys:
        pairs = node.value if isinstance(node, yaml.MappingNode) else []
        pair = next((each for each in pairs if each[0].value == key), None)
        if not pair:
            break
        path.append(pair)
        node = pair[1]
    return path


def _add_to_yaml(text: str, keys: Keys, value: Any) -> str:
    path = _yaml_path(text, keys)
    added = yaml.safe_dump(_with({}, keys[len(path) :], value), sort_keys=False, width=sys.maxsize)
    if not path:
        return text + added
    key, held = path[-1]
    column = key.start_mark.column + 2
    if isinstance(held, yaml.MappingNode) and held.value:
        column = held.value[0][0].start_mark.column
    next_line = text.index("\n", key.end_mark.index) + 1
    return text[:next_line] + indent(added, " " * column) + text[next_line:]


def _remove_from_yaml(text: str, keys: Keys) -> str:
    path = _yaml_path(text, keys)
    if len(path) < len(keys):
        raise UneditableError("the entry comes from an anchor")
    key, last = path.pop()
    while path and len(path[-1][1].value) == 1:
        key = path.pop()[0]
    while isinstance(last, yaml.MappingNode) and last.value:
        last = last.value[-1][1]
    lines = text.split("\n")
    return "\n".join(lines[: key.start_mark.line] + lines[last.end_mark.line + 1 :])
