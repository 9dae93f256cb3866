"""Compare two versions of a program by their syntax trees, in which comments and layout do not count."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable
from functools import cache, lru_cache
from importlib import import_module

import tree_sitter
from msgspec import Struct
from tree_sitter import Node, Parser

from orch_ci.config.lazy_pattern import LazyPattern
from orch_ci.config.models.inert_rules import Grammar, inert_rules

Part = Node | bytes  # A node, or text between two nodes that the grammar gives no node of its own.
MayAdd = Callable[[Node, Node], bool]  # Is given a new node, and the old version of its parent.
_LITERAL = re.compile(r"string|heredoc|scalar|regex|^char|^jsx_text$")
_PLAIN_STRING = re.compile(rb"""([rbf]?)(["'])([^"'\\#]*)\2""")
_DOCSTRING = re.compile(rb"""[rRuU]?["']""")
_BRACKETS = ("(", ")", "]", "}")
_BEFORE_AN_ITEM = ("attribute_item", "decorator", "comment")
_LAYOUT = b" \t\r\n,;()'\"\\"


def is_same_program(grammar: Grammar, old: str, new: str, *, is_whole: bool, may_add: MayAdd | None = None) -> bool:
    """Tell whether two files, or two excerpts, differ only in comments, in layout and by nodes that may be added."""
    comments_are_code = any(sign in old or sign in new for sign in grammar.code_comments)
    if is_whole and not may_add and _plainly_differ(grammar, old, new, comments_are_code):
        return False
    if is_whole and not _examples(grammar, old) <= _examples(grammar, new):
        return False
    old_source, new_source = old.encode(errors="replace"), new.encode(errors="replace")
    before, after = _parse_both(_parser(grammar.package), old_source, new_source)
    if after.has_error and not before.has_error:
        return False
    if old_source[before.end_byte :].strip() != new_source[after.end_byte :].strip():  # A parser can give up early.
        return False
    try:
        return _Comparison(grammar, old_source, new_source, comments_are_code, is_whole, may_add).same(before, after)
    except RecursionError:
        return False


def attributes_of(part: Part) -> list[bytes]:
    """Return the attributes and decorators that stand before a node, where the grammar makes them its siblings."""
    if isinstance(part, bytes) or part.type.endswith(_BEFORE_AN_ITEM):
        return []
    found, node = [], part.prev_named_sibling
    while node and node.type.endswith(_BEFORE_AN_ITEM):
        if not node.type.endswith("comment"):
            found.append(without_layout((node.text or b"").decode(errors="replace")))
        node = node.prev_named_sibling
    return found


def without_layout(text: str) -> bytes:
    return text.encode(errors="replace").translate(None, _LAYOUT)


def _examples(grammar: Grammar, text: str) -> Counter[bytes]:
    return (
        Counter(without_layout(each[0]) for each in grammar.examples.finditer(text)) if grammar.examples else Counter()
    )


def _plainly_differ(grammar: Grammar, old: str, new: str, comments_are_code: bool) -> bool:
    """Compare roughly, which spares most files a parse. A wrong yes costs a review, and a no is never the last word."""
    if comments_are_code:
        return without_layout(old) != without_layout(new)
    (old_code, old_comments), (new_code, new_comments) = _take_apart(grammar, old), _take_apart(grammar, new)
    return old_code != new_code or any(_is_directive(each, grammar.directives) for each in old_comments ^ new_comments)


def _take_apart(grammar: Grammar, text: str) -> tuple[bytes, set[str]]:
    """Return the code without its layout, and all that may be a comment."""
    code, comments, position = [], set(), 0
    for comment in grammar.comments.finditer(text):
        code.append(text[position : comment.start()])
        comments.add(comment[0])
        position = comment.end()
    return without_layout("".join([*code, text[position:]])), comments


@cache
def _parser(package: str) -> Parser:
    module, _, function = package.partition(".")
    return Parser(tree_sitter.Language(getattr(import_module(module), function or "language")()))


def _parse_both(parser: Parser, old: bytes, new: bytes) -> tuple[Node, Node]:
    """Parse the old version, and of the new one only what lies between their common start and their common end."""
    start = _common_length(old, new)
    end = _common_length(old[start:][::-1], new[start:][::-1])
    old_tree = parser.parse(old)
    edited = old_tree.copy()
    old_end, new_end = len(old) - end, len(new) - end
    edited.edit(start, old_end, new_end, _point(old, start), _point(old, old_end), _point(new, new_end))
    return old_tree.root_node, parser.parse(new, edited).root_node


def _common_length(one: bytes, other: bytes) -> int:
    lengths = range(1, min(len(one), len(other)) + 1)
    return bisect_left(lengths, True, key=lambda length: one[:length] != other[:length])


def _point(source: bytes, offset: int) -> tuple[int, int]:
    return source.count(b"\n", 0, offset), offset - source.rfind(b"\n", 0, offset) - 1


class _Comparison(Struct, frozen=True):
    grammar: Grammar
    old_source: bytes
    new_source: bytes
    comments_are_code: bool
    is_whole: bool  # An excerpt seldom parses cleanly, so its errors are compared like any other node.
    may_add: MayAdd | None

    def same(self, old: Part, new: Part) -> bool:
        if isinstance(old, bytes) or isinstance(new, bytes):
            return isinstance(old, bytes) and isinstance(new, bytes) and old == new
        old, new = self._without_parentheses(old), self._without_parentheses(new)
        if old.type != new.type:
            return False
        old_text, new_text = _text(old, self.old_source), _text(new, self.new_source)
        if old_text == new_text and old.descendant_count == new.descendant_count:
            return True
        if old.type.endswith("comment") or (_LITERAL.search(old.type) and old.type != "concatenated_string"):
            return self._with_one_quote(old_text) == self._with_one_quote(new_text)
        if old.is_error and self.is_whole:
            return False
        return self._same_parts(old, new)

    def _same_parts(self, old: Node, new: Node) -> bool:
        expected, matched = self._parts(old, self.old_source), 0
        for part in self._parts(new, self.new_source):
            if matched < len(expected) and self.same(expected[matched], part):
                if self.may_add and attributes_of(expected[matched]) != attributes_of(part):
                    return False  # Something new has come between it and its #[test], say.
                matched += 1
            elif not (self.may_add and isinstance(part, Node) and self.may_add(part, old)):
                return False
        return matched == len(expected)

    def _parts(self, node: Node, source: bytes) -> list[Part]:
        """Return what counts of a node's content, in order."""
        if not node.child_count and node.parent:
            return [_text(node, source)]
        children = node.children
        idle = self._idle_punctuation(node, children)
        parts: list[Part] = []
        position = node.start_byte
        for child in children:
            parts += source[position : child.start_byte].split()
            position = child.end_byte
            if child not in idle and not self._is_ignorable(child, source):
                parts.append(child)
        return [*parts, *source[position : node.end_byte].split()]

    def _idle_punctuation(self, node: Node, children: list[Node]) -> list[Node]:
        if self.grammar.has_optional_semicolons and len(children) > 1 and children[-1].type == ";":
            return children[-1:]
        if node.type not in self.grammar.lists:
            return []
        children = [child for child in children if not child.is_extra]
        brackets = [child for child in children if child.type in _BRACKETS]
        items = [child for child in children if child.type not in _BRACKETS]
        has_last_comma = len(items) > 1 and items[-1].type == "," and items[-2].is_named
        return [*brackets, items[-1]] if has_last_comma else brackets

    def _is_ignorable(self, node: Node, source: bytes) -> bool:
        """Tell whether the node is a comment or a docstring that no program reads, or a backslash that joins lines."""
        kind = node.type
        if kind.endswith("comment") or (kind == "expression_statement" and self._is_docstring(node, source)):
            text = _text(node, source).decode(errors="replace")
            return not self.comments_are_code and not _is_directive(text, self.grammar.directives)
        return kind == "line_continuation"

    def _is_docstring(self, node: Node, source: bytes) -> bool:
        if not self.grammar.has_docstrings or not _DOCSTRING.match(source, node.start_byte):
            return False
        return [child.type for child in node.children] == ["string"]

    def _without_parentheses(self, node: Node) -> Node:
        """Return the expression inside any parentheses, whose effect already shows in the tree's shape."""
        while self.grammar.has_idle_parentheses and node.type == "parenthesized_expression" and node.child_count == 3:
            node = node.children[1]
        return node

    def _with_one_quote(self, literal: bytes) -> bytes:
        plain = _PLAIN_STRING.fullmatch(literal) if self.grammar.has_two_quotes else None
        return b'%s"%s"' % (plain[1], plain[3]) if plain else literal


@lru_cache(maxsize=2000)  # Both versions of a file have nearly the same comments.
def _is_directive(text: str, own_directives: LazyPattern | None) -> bool:
    return bool(inert_rules().directives.search(text) or (own_directives and own_directives.search(text)))


def _text(node: Node, source: bytes) -> bytes:
    return source[node.start_byte : node.end_byte]
