"""The Python-like expressions of ``condition`` and ``success_criteria``.

They compare and look up. With no loops, products or methods, they end at once and reach nothing else.
"""

import ast
import re
import warnings
from collections.abc import Callable, Collection, Mapping
from typing import Any

from orch_ci.config.complexity import WEIGHT
from orch_ci.config.globs import glob_fault
from orch_ci.wording import did_you_mean, series

NAMES = ("task_type", "complexity", "tags", "agents", "always_include", "requires_plan", "risk", "stage_outputs")
_CONSTANTS = {"true": True, "false": False, "null": None}
_FUNCTIONS = ("touched", "len")
_LONGEST = 1000
_SOURCE = "<orch-ci expression>"
# A word that is used as only code would use it.
_WORD_AS_CODE = "|".join(
    [
        r"\b(?=\w*_)(\w+)",  # task_typ
        r"\b(\w+)(?=[(\[]|\s*[!=]?=| (?:not )?in [(\[])",  # touchd(, tag[, complexty ==, complexity in [
        r"""['"] (?:not )?in (\w+)""",  # 'ciso' in agent
        r"^(\w+) ?[<>]=? ?\w+$",  # complexity > low
    ]
)
_LOOKUP_COMPARED = re.compile(r"\w+(\.[\w-]+){2,} ?[<>!=]")  # As in outputs.cover.percent >= 80.
_ALLOWED = (
    *(ast.Expression, ast.Constant, ast.Name, ast.Load, ast.List, ast.Tuple, ast.Subscript, ast.Attribute),
    *(ast.Call, ast.BoolOp, ast.boolop, ast.UnaryOp, ast.Not, ast.USub, ast.Compare, ast.cmpop),
    *(ast.BinOp, ast.Add, ast.Sub),
)


class ExpressionError(Exception):
    pass


def parse_expression(text: str, own_names: Collection[str] = ()) -> ast.Expression:
    """Parse and check an expression. ``own_names`` are those that it may use besides the usual ones."""
    tree = parse_python(text)
    for node in ast.walk(tree):
        _check(node, list(dict.fromkeys([*NAMES, *own_names])))
    return tree


def parse_python(text: str) -> ast.Expression:
    if not text.strip():
        raise ExpressionError("it is empty")
    if len(text) > _LONGEST:
        raise ExpressionError(f"it is over {_LONGEST:,} characters long")
    # Python would print its doubts about "1or 2" itself. A filter, since catch_warnings is not safe in threads.
    warnings.filterwarnings("ignore", module=_SOURCE)
    try:
        return ast.parse(f"({text}\n)", _SOURCE, "eval")  # In brackets, it may run over several lines.
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise ExpressionError("it is not a Python expression\nWrite ==, and, or and not as in Python.") from None


def _check(node: ast.AST, names: list[str]) -> None:
    match node:
        case ast.Name(id=name) if name not in (*names, *_CONSTANTS, *_FUNCTIONS):
            advice = f"{did_you_mean(name, [*names, *_FUNCTIONS])}Text needs quotes, and the names are {series(names)}."
            raise ExpressionError(f'"{name}" is unknown\n{advice}')
        case ast.Attribute(attr=name) if name.startswith("_"):
            raise ExpressionError(f'"{name}" is out of reach')
        case ast.Call(func=ast.Name(id="touched"), args=[ast.Constant(value=str(glob))], keywords=[]):
            if fault := glob_fault(glob):
                raise ExpressionError(f'"{glob}" is a bad glob: {fault}')
        case ast.Call(func=ast.Name(id="len"), args=[_], keywords=[]):
            pass
        case ast.Call():
            raise ExpressionError('it calls something unknown\nThe functions are touched("glob") and len(value).')
        case _ if not isinstance(node, _ALLOWED):
            raise ExpressionError(f"{type(node).__name__} is not allowed\nIt may compare, look up, add and subtract.")


def is_prose(text: str) -> bool:
    """Tell prose from an expression. Text that uses one of our names as code, even misspelt, is an expression."""
    try:
        parse_expression(text)
    except ExpressionError:
        words = ("".join(groups) for groups in re.findall(_WORD_AS_CODE, text[:_LONGEST]))
        is_code = any(did_you_mean(word, NAMES + _FUNCTIONS, likeness=0.8) for word in words)
        return bool(text.strip()) and not is_code and not _LOOKUP_COMPARED.match(text)
    return False


def names_in(text: str) -> set[str]:
    return {node.id for node in ast.walk(parse_expression(text)) if isinstance(node, ast.Name)}


def strings_compared_with(name: str, text: str) -> list[str]:
    return [
        each.value
        for node in ast.walk(parse_expression(text))
        if isinstance(node, ast.Compare) and isinstance(node.left, ast.Name) and node.left.id == name
        for side in node.comparators
        for each in (side.elts if isinstance(side, ast.List | ast.Tuple) else [side])
        if isinstance(each, ast.Constant) and isinstance(each.value, str)
    ]


def holds(text: str, names: Mapping[str, Any], touched: Callable[[str], bool]) -> bool:
    from simpleeval import EvalWithCompoundTypes, InvalidExpression

    functions = {"touched": touched, "len": lambda value: len(value or ()), "_item": _item}
    ranked = {
        name: _Complexity(value) for name, value in names.items() if name == "complexity" and isinstance(value, str)
    }
    evaluator = EvalWithCompoundTypes(names={**_CONSTANTS, **names, **ranked}, functions=functions)
    try:
        return bool(evaluator.eval(text, _Lookups().visit(parse_expression(text, names)).body))
    except (TypeError, OverflowError, RecursionError, InvalidExpression) as error:
        raise ExpressionError(str(error)) from None


class _Complexity(str):
    """A complexity, for which ``"high" >= "medium"`` is true, as it is not in the alphabet."""

    def __lt__(self, other: str) -> bool:
        return _rank(self) < _rank(other)

    def __le__(self, other: str) -> bool:
        return _rank(self) <= _rank(other)

    def __gt__(self, other: str) -> bool:
        return _rank(self) > _rank(other)

    def __ge__(self, other: str) -> bool:
        return _rank(self) >= _rank(other)


def _rank(complexity: Any) -> int:
    if complexity not in list(WEIGHT):  # A list, since the value may be unhashable.
        raise TypeError(f"{complexity!r} is not low, medium or high")
    return WEIGHT[complexity]


def _item(holder: Any, key: Any) -> Any:
    """Look the key up, or return None, since an output that a skipped stage did not give is no error."""
    try:
        return holder[key]
    except (LookupError, TypeError):
        return None


class _Lookups(ast.NodeTransformer):
    """Turns ``a.b`` and ``a["b"]`` into the same lookup in data, so that no object's attribute is ever read."""

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        return self._lookup(node.value, ast.Constant(node.attr))

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        return self._lookup(node.value, node.slice)

    def _lookup(self, holder: ast.expr, key: ast.expr) -> ast.AST:
        return ast.Call(ast.Name("_item"), [self.visit(holder), self.visit(key)], [])
