"""What a piece of source code says, without its comments, docstrings and layout."""

import ast
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from data_prep.base.plugins import Plugin

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class _WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node


@lru_cache(1_000)
def _parsed(source: bytes) -> tuple[ast.Module, str, list[str]]:
    """Its tree, its plain text, and the modules that it may import."""
    tree = _WithoutDocstrings().visit(ast.parse(source))
    imported = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imported += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            imported += [f"{node.module or ''}.{alias.name}".strip(".") for alias in node.names]
    return tree, ast.unparse(tree), imported


def _files_of(module: str, root: Path) -> Iterator[Path]:
    """The files under `root` that importing it would run."""
    for part in module.split("."):
        root = root / part
        yield from filter(Path.is_file, (root / "__init__.py", root.with_suffix(".py")))


def with_imports(files: Iterable[Path], root: Path, apart: Collection[Path] = ()) -> list[Path]:
    """The files, and all under `root` that they import, near or far."""
    found, waiting = set(), list(files)
    while waiting:
        if (file := waiting.pop()) not in found and file not in apart:
            found.add(file)
            waiting += (f for name in _parsed(file.read_bytes())[2] for f in _files_of(name, root))
    return sorted(found)


def plain_text(files: Iterable[Path]) -> list[str]:
    return [_parsed(file.read_bytes())[1] for file in files]


def _plugin_files(plugin: Plugin) -> list[Path]:
    assert plugin.path
    return with_imports(plugin.files(), plugin.path.parent)


def _called(node: ast.AST) -> str:
    function = node.func if isinstance(node, ast.Call) else None
    return getattr(function, "attr", getattr(function, "id", ""))


def _literal_arguments(node: ast.AST) -> set[str]:
    """The names in a call like `register("a", ...)`. None, if they are computed."""
    arguments = node.args if isinstance(node, ast.Call) else []
    if not (arguments and isinstance(arguments[0], ast.Constant)):
        return set()
    return {str(each.value) for each in arguments if isinstance(each, ast.Constant)}


def registers_with_fairseq(plugin: Plugin, names: set[str]) -> bool:
    """Whether it may register one of these names."""
    trees = (_parsed(file.read_bytes())[0] for file in _plugin_files(plugin))
    prefixes = ("register_criterion", "register_model", "register_task", "register_optimizer")
    prefixes += ("register_lr_scheduler", "register_bpe", "register_tokenizer")  # type: ignore[assignment]
    calls = (
        node for tree in trees for node in ast.walk(tree) if _called(node).startswith(prefixes)
    )
    return any(not (given := _literal_arguments(call)) or given & names for call in calls)


def _provided(statement: ast.stmt) -> set[str] | None:
    """The names for whose sake it stands in its file. None if it may do anything else too."""
    if isinstance(statement, _DEFINITIONS):
        marks = [d for d in statement.decorator_list if "dataclass" not in ast.unparse(d)]
        names = [_literal_arguments(decorator) for decorator in marks]
        return {statement.name}.union(*names) if all(names) else None
    if isinstance(statement, ast.Import | ast.ImportFrom):
        bound = {alias.asname or alias.name.partition(".")[0] for alias in statement.names}
        return None if "*" in bound else bound
    if isinstance(statement, ast.Expr) and _called(statement.value) in ("method", "model"):
        return set()  # Its flags are part of a run's record.
    if isinstance(statement, ast.Assign) and not any(map(_called, ast.walk(statement))):
        targets = [target.id for target in statement.targets if isinstance(target, ast.Name)]
        return set(targets) if len(targets) == len(statement.targets) else None
    return None


def plugin_text(plugin: Plugin, names: set[str]) -> list[str]:
    """Of a plugin's one file, only what the ideas with these names need; other files whole."""
    files = _plugin_files(plugin)
    if plugin.path not in files:
        return plain_text(files)
    files.remove(plugin.path)
    statements = _parsed(plugin.path.read_bytes())[0].body
    provided, needed = list(map(_provided, statements)), set(names)
    kept: list[ast.stmt] = []
    while True:
        now = [s for s, p in zip(statements, provided, strict=True) if p is None or p & needed]
        if now == kept:
            return [*map(ast.unparse, kept), *plain_text(files)]
        kept = now
        for node in (node for statement in kept for node in ast.walk(statement)):
            if isinstance(node, ast.Name):
                needed.add(node.id)
            elif _called(node).startswith("register_"):
                needed |= _literal_arguments(node)  # An architecture names its model.
