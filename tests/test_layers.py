"""Each layer imports only from those below it."""

import ast
from pathlib import Path

import nmafit

LAYERS = [
    {"arrays", "errors", "files", "table", "spec", "examples"},
    {"engine"},
    {"data"},
    {"model"},
    {"fitting"},
    {"results"},
    {"simulation"},
    {"questions"},
    {"report"},
    {"api"},
    {"plan"},
    {"cli"},
]
HEIGHT = {name: height for height, names in enumerate(LAYERS) for name in names}


def test_imports_point_downwards():
    root, upwards = Path(nmafit.__file__).parent, []
    for path in root.rglob("*.py"):
        layer = path.relative_to(root).parts[0].removesuffix(".py")
        if layer.startswith("__"):
            continue
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("nmafit."):
                imported = node.module.split(".")[1]
                if HEIGHT[imported] > HEIGHT[layer] or (layer == "engine" and imported in ("spec", "table")):
                    upwards.append(f"{path.relative_to(root)} imports {node.module}")
    assert upwards == []
