"""Tell whether a change only adds tests, and leaves those that were there as strong as before."""

import re

from tree_sitter import Node

from orch_ci.config.models.inert_rules import Grammar, grammar_of, inert_rules
from orch_ci.config.testing_patterns import language_of
from orch_ci.git.diff import FileDiff
from orch_ci.routing.inert.syntax import attributes_of, without_layout
from orch_ci.routing.path_kinds import is_program

_IMPORT = re.compile(r"\s*(from \S+ )?(import|use)\b")
_ADDED_LINE, _REMOVED_LINE = re.compile(r"\n\+(.*)"), re.compile(r"\n-(.*)")


def may_only_add_tests(file: FileDiff) -> bool:
    """Make a quick first test, by the file's name and the lines that it loses."""
    if file.path in inert_rules().tests.set_up:
        return False
    if file.status == "A":
        return True
    if file.status == "D" or not language_of(file.path):
        return False
    # A line that comes back has only been indented, or has gained the newline that the file lacked at its end.
    kept = {"", *map(str.strip, _ADDED_LINE.findall(file.text))}
    return all(line.strip() in kept or _IMPORT.match(line) for line in _REMOVED_LINE.findall(file.text))


def may_only_add_inline_tests(file: FileDiff) -> bool:
    """Make a quick first test of a file of the product, in a language that keeps tests there."""
    grammar, language = grammar_of(file.path), language_of(file.path)
    if file.status != "M" or not (grammar and grammar.test_module and language and language.test):
        return False
    if not all(line.lstrip().startswith("//") for line in _REMOVED_LINE.findall(file.text)):
        return False
    shown = "".join(hunk.after for hunk in file.hunks)
    return bool(language.test.search(shown) or (grammar.examples and grammar.examples.search(shown)))


def adds_harmless_lines(file: FileDiff) -> bool:
    """Judge by the added lines. For a new file a yes is final, and for an old one a parse must confirm it."""
    tests, language = inert_rules().tests, language_of(file.path)
    added = "\n".join(_ADDED_LINE.findall(file.text))
    if file.status == "A":
        has_test = language and language.test and language.test.search(added)
        if is_program(file.path) and not has_test:  # It could be anything.
            return False
    elif not language or language.skip.search(added) or tests.affects_neighbours.search(added):
        return False
    return not tests.affects_others.search(added)


def is_addition_to_tests(node: Node, old_parent: Node) -> bool:
    """Tell whether a new node is a test, an assertion, an import or a definition that hides no other."""
    if old_parent.type.startswith(("import_", "named_imports", "use_list")):
        return True
    if inert_rules().tests.definitions.match(node.type):
        old = _text(old_parent)
        return not any(name in old and re.search(rf"\b{re.escape(name)}\b", old) for name in _names(node))
    is_statement = node.type.endswith(("statement", "declaration")) or node.type in ("call", "attribute_item")
    return is_statement and bool(inert_rules().tests.statements.match(_text(node)))


def is_inline_test(grammar: Grammar, node: Node, old_parent: Node) -> bool:
    """Tell whether a new node in the product's code is a line of an example, a module of tests, or a test in one."""
    if node.type.endswith("comment"):
        return not inert_rules().directives.search(_text(node))
    if _text(node) == grammar.test_module:
        return True
    module: Node | None = node
    while module and not (module.type == "mod_item" and without_layout(grammar.test_module) in attributes_of(module)):
        module = module.parent
    return bool(module) and is_addition_to_tests(node, old_parent)


def _names(node: Node) -> list[str]:
    """Return the names that a definition or an import gives a meaning to."""
    if node.type.startswith("import") or node.type.endswith("use_declaration"):
        return re.findall(r"\b(\w+)\s*(?:[,;})]|$|from\b)", _text(node))
    name = (node.child_by_field_name("definition") or node).child_by_field_name("name")
    return [_text(name)] if name else []


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")
