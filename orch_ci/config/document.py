"""Read a YAML or JSON file as plain data, and keep the position of each value."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import yaml

from orch_ci.config.files import MAX_BYTES
from orch_ci.config.problems import Level, Problem
from orch_ci.system.text import decode_text

MAX_DEPTH = 50
MAX_NODES = 100_000
OWN_KEYS = ("_", "x-", ".", "$")  # Keys that start like this are the author's own, and get no warning.
_TOO_DEEP = f"the file is nested over {MAX_DEPTH} levels deep"

Where = Sequence[str | int]
_Entries = dict[str | int, tuple[yaml.Node, yaml.Node]]
_Loader: type[yaml.SafeLoader] = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
# Both are blanked, so that every line keeps its number. The first comes with a file pasted from a chat or a README.
_FENCE = re.compile(r"\A(\n*)```\w* *(\n.*\n)```\s*\Z", re.S)
_JSON_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*"?)|(?<![^\s,{}\[\]"])(?://.*|/\*(?s:.*?)(?:\*/|\Z))')
_TAG = "tag:yaml.org,2002:"
_DATA_TAGS = {_TAG + name for name in ("map", "seq", "str", "int", "float", "bool", "null")}
# A key with nothing after it is as good as absent, except where null has a meaning of its own.
_NULLABLE = {"default_pipeline", "pipeline"}
# Their items are kept as text, or YAML would read 3.10 as 3.1, 0755 as 493 and no as false.
_LISTS_OF_WORDS = {"command", "signals"}
_IN_CURLY_QUOTES = "\u201c([^\u201c\u201d]*)\u201d|\u2018([^\u2018]*)\u2019"


@dataclass
class Document:
    """A file's data and its problems. ``data`` is None when the file could not be read at all."""

    file: str
    data: Any = None
    problems: list[Problem] = field(default_factory=list)
    root: yaml.Node | None = None
    aliased: set[yaml.Node] = field(default_factory=set)
    extra_key_warnings: set[Problem] = field(default_factory=set)  # For unknown keys that resemble no known one.
    nulls: list[Where] = field(default_factory=list)  # The keys that are set to null, which ``data`` lacks.
    _indexed: dict[yaml.MappingNode, _Entries] = field(default_factory=dict)

    def report(self, where: Where, rule: str, message: str, level: Level = "error", *, key: bool = False) -> None:
        node = self.node(where, key=key)
        self.report_at(node.start_mark if node else None, rule, message, level)

    def report_at(self, mark: Any, rule: str, message: str, level: Level = "error") -> None:
        line, column = (mark.line + 1, mark.column + 1) if mark else (1, 1)
        self.problems.append(Problem(self.file, line, column, level, rule, message))

    def position(self, where: Where, *, key: bool = False) -> tuple[int, int]:
        """Return the line and the column of what ``node`` finds."""
        node = self.node(where, key=key)
        return (node.start_mark.line + 1, node.start_mark.column + 1) if node else (1, 1)

    def node(self, where: Where, *, key: bool = False) -> yaml.Node | None:
        """Return the node of the value at this path, or of its key. If there is none, return the nearest on the way."""
        name = node = self.root
        for step in where:
            if isinstance(node, yaml.SequenceNode) and isinstance(step, int):
                name = node = node.value[step]
            elif isinstance(node, yaml.MappingNode):
                pair = self._entries(node).get(step)
                if not pair:
                    break
                name, node = pair
            else:
                break
        return name if key else node

    def _entries(self, mapping: yaml.MappingNode) -> _Entries:
        """Return the mapping's keys and values by name. Merged keys come first, so one written out replaces them."""
        if mapping not in self._indexed:
            self._indexed[mapping] = {key.value: (key, value) for key, value in mapping.value}
        return self._indexed[mapping]


class _RefusedError(Exception):
    """The file cannot be read. The arguments are the mark, the rule and the message."""


def read_document(file: str, content: bytes) -> Document:
    document = Document(file)
    try:
        if len(content) > MAX_BYTES:
            raise _RefusedError(None, "too-large", "the file is over 1 MiB\nSplit it, or take out what is unused.")
        text = _FENCE.sub(r"\1\2", decode_text(content, "strict"))
        _parse(document, _as_yaml(text) if file.endswith(".json") else text)
    except _RefusedError as refusal:
        document.report_at(*refusal.args)
    except yaml.MarkedYAMLError as error:
        document.report_at(*_explain(error, text))
    except (yaml.reader.ReaderError, UnicodeDecodeError) as error:
        before = content[: error.start] if isinstance(error, UnicodeDecodeError) else text.encode()[: error.position]
        message = f"the file is not readable text: {error.reason}\nSave it as UTF-8."
        document.report_at(yaml.Mark(file, 0, before.count(b"\n"), 0, None, 0), "encoding", message)
    return document


def _as_yaml(text: str) -> str:
    """Remove what keeps JSON from being YAML: comments, and characters escaped as surrogate pairs."""
    text = _JSON_COMMENT.sub(lambda found: found[1] or re.sub(".", " ", found[0]), text)
    if "\\ud" not in text.lower():
        return text
    try:
        return json.dumps(json.loads(text), indent=2, ensure_ascii=False).encode(errors="replace").decode()
    except (ValueError, RecursionError):
        return text


def _parse(document: Document, content: str) -> None:
    _check_limits(content)
    roots = [node for node in yaml.compose_all(content, _Loader) if node.tag != _TAG + "null"]
    if roots[1:]:
        raise _RefusedError(roots[1].start_mark, "syntax", "a second document starts here\nRemove the --- above.")
    if not roots:
        raise _RefusedError(None, "empty-file", "the file is empty\nFill it in, or delete it.")
    root = roots[0]
    for node in _nodes(root, set(), document.aliased):
        _normalise(node, document)
    document.root = root
    try:
        data = yaml.constructor.SafeConstructor().construct_document(root)
    except (ValueError, KeyError) as error:
        raise _RefusedError(None, "syntax", f"a value cannot be read: {error}\nPut it in quotes.") from None
    document.data = _without_nulls(data)
    document.nulls = list(_written_nulls(document, data, ()))


def _check_limits(content: str) -> None:
    """Measure the stream of events, so that nothing too deep or too large is ever built."""
    anchors: dict[str | None, tuple[int, int]] = {}  # The size and the height of what each stands for.
    opened: list[tuple[str | None, int, int]] = []  # Anchor, nodes before it, deepest level before it.
    nodes = deepest = 0
    for event in yaml.parse(content, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, nodes, deepest))
            nodes, deepest = nodes + 1, len(opened)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, nodes_before, deepest_before = opened.pop()
            anchors[anchor] = nodes - nodes_before, deepest - len(opened)
            deepest = max(deepest, deepest_before)
        elif isinstance(event, yaml.AliasEvent):
            if any(event.anchor == anchor for anchor, _, _ in opened):
                raise _RefusedError(event.start_mark, "too-deep", f"*{event.anchor} contains itself")
            size, height = anchors.get(event.anchor, (1, 0))
            nodes, deepest = nodes + size, max(deepest, len(opened) + height)
        elif isinstance(event, yaml.ScalarEvent):
            nodes += 1
        if nodes > MAX_NODES:
            message = f"the file has over {MAX_NODES:,} values once its aliases are expanded\nUse fewer of them."
            raise _RefusedError(event.start_mark, "too-large", message)
        if deepest > MAX_DEPTH:
            raise _RefusedError(event.start_mark, "too-deep", _TOO_DEEP)


def _nodes(node: yaml.Node, seen: set[yaml.Node], again: set[yaml.Node]) -> Iterator[yaml.Node]:
    if node in seen:
        again.add(node)
        return
    seen.add(node)
    yield node
    if isinstance(node, yaml.CollectionNode):
        for child in node.value:
            yield from _nodes(child[1] if isinstance(child, tuple) else child, seen, again)


def _normalise(node: yaml.Node, document: Document) -> None:
    """Keep to the types that JSON has, so that dates, ``=`` and ``.inf`` are text."""
    unbounded = node.tag == _TAG + "float" and node.value.lower().endswith(("inf", "nan"))
    if node.tag in (_TAG + "timestamp", _TAG + "value") or unbounded:
        node.tag = _TAG + "str"
    if node.tag not in _DATA_TAGS:
        message = f"{node.tag.replace(_TAG, '!!')} is read as a YAML tag\nPut a value that starts with ! in quotes."
        raise _RefusedError(node.start_mark, "syntax", message)
    if isinstance(node, yaml.ScalarNode):
        _unquote(node)
    elif isinstance(node, yaml.MappingNode):
        _normalise_keys(node, document)


def _unquote(node: yaml.ScalarNode) -> None:
    """Strip curly quotes. YAML takes them for text, and a glob that kept them would never match."""
    if not (node.style or node.value.isascii()) and (quoted := re.fullmatch(_IN_CURLY_QUOTES, node.value)):
        node.value = quoted[1] or quoted[2] or ""


def _normalise_keys(mapping: yaml.MappingNode, document: Document) -> None:
    """Make every key text, and report those that stand twice."""
    lines: dict[str, int] = {}
    for key, value in mapping.value:
        if not isinstance(key, yaml.ScalarNode):
            message = "a key is not text\nPut a value that starts with { or [ in quotes."
            raise _RefusedError(key.start_mark, "syntax", message)
        if key.tag == _TAG + "merge":
            continue
        _unquote(key)
        key.tag, line = _TAG + "str", key.start_mark.line + 1
        if key.value in lines:
            message = f'"{key.value}" stands twice, on line {lines[key.value]} and line {line}\nKeep one of them.'
            document.report_at(key.start_mark, "duplicate-key", message)
        lines[key.value] = line
        if key.value in _LISTS_OF_WORDS and isinstance(value, yaml.SequenceNode):
            for word in value.value:
                if isinstance(word, yaml.ScalarNode) and word.tag in _DATA_TAGS and word.value:
                    word.tag = _TAG + "str"


def _without_nulls(value: Any) -> Any:
    if isinstance(value, list):
        return [_without_nulls(item) for item in value]
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None or key in _NULLABLE}
    return value


def _written_nulls(document: Document, value: Any, where: Where) -> Iterator[Where]:
    """Yield the path of each key that is followed by the word null, rather than by nothing."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _written_nulls(document, item, (*where, key))
    elif value is None and where and (node := document.node(where)) and node.value:
        yield where


def _explain(error: yaml.MarkedYAMLError, content: str) -> tuple[Any, str, str]:
    mark = error.problem_mark or error.context_mark
    lines = content.split("\n")
    line = lines[mark.line] if mark and mark.line < len(lines) else ""
    if "\t" in line[: len(line) - len(line.lstrip())]:
        return mark, "tab-indent", "a tab is used as indentation\nYAML allows only spaces there."
    complaint = f"{error.context or ''} {error.problem or ''}"
    if "nesting depth" in complaint:  # The parser reads ahead, and can meet its own limit before we meet ours.
        return mark, "too-deep", _TOO_DEEP
    advice = "Check the indentation, brackets and quotes from here upward."
    if line.lstrip().startswith("```"):
        advice = "This is a Markdown fence. Keep only what stands inside it."
    elif "alias" in complaint:
        advice = "Put a value that starts with * in quotes."
    elif "mapping values" in complaint:
        advice = 'Put a value that holds ": " in quotes, or check the indentation.'
    context = f" ({error.context}, from line {error.context_mark.line + 1})" if error.context_mark else ""
    return mark, "syntax", f"{error.problem}{context}\n{advice}"
