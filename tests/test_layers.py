import ast
from pathlib import Path

import orch_ci

LAYERS = "cli api ci report diagnosis hooks engine agents planning routing state config git system".split()  # noqa: SIM905
PACKAGE = Path(orch_ci.__file__).parent


def depth(name):
    return LAYERS.index(name) if name in LAYERS else len(LAYERS)


def test_imports_point_down():
    upward = [
        f"{file.relative_to(PACKAGE)} imports {node.module}"
        for file in PACKAGE.rglob("*.py")
        if file.parent != PACKAGE or not file.name.startswith("__")
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("orch_ci.")
        if depth(node.module.split(".")[1]) < depth(file.relative_to(PACKAGE).parts[0].removesuffix(".py"))
    ]
    assert upward == []
