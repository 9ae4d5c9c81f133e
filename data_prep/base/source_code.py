"""What Python files say, without their comments, docstrings and layout; and what they import."""

import ast
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple


class Parsed(NamedTuple):
    tree: ast.Module
    text: str
    # The names that it may import, each after its number of leading dots.
    imports: list[tuple[int, str]]


class _WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node


@lru_cache(1_000)
def _parsed(source: bytes, name: Path) -> Parsed:
    tree = _WithoutDocstrings().visit(ast.parse(source, name))
    imports = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imports += [(0, alias.name) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            imports += [(node.level, f"{node.module or ''}.{alias.name}") for alias in node.names]
    return Parsed(tree, ast.unparse(tree), imports)


def parsed(file: Path) -> Parsed:
    return _parsed(file.read_bytes(), file)


def _files_of(module: str, folder: Path) -> Iterator[Path]:
    """Yield the files under `folder` that importing it would run."""
    for part in filter(None, module.split(".")):
        folder = folder / part
        yield from filter(Path.is_file, (folder / "__init__.py", folder.with_suffix(".py")))


def with_imports(
    files: Iterable[Path], roots: Sequence[Path], counts: Callable[[Path], bool]
) -> list[Path]:
    """Return the files, and all that they import under `roots` through files that count."""
    found, waiting = set(), list(files)
    while waiting:
        file = waiting.pop()
        if file not in found and counts(file):
            found.add(file)
            for dots, name in parsed(file).imports:
                for folder in [file.parents[dots - 1]] if dots else roots:
                    waiting += _files_of(name, folder)
    return sorted(found)


def plain_text(files: Iterable[Path]) -> list[str]:
    return [parsed(file).text for file in files]
