"""Which part of a plugin's code an idea needs."""

import ast

from data_prep.base.plugins import Plugin
from data_prep.base.source_code import parsed, plain_text

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_KINDS = "criterion", "model", "task", "optimizer", "lr_scheduler", "bpe", "tokenizer"
_FAIRSEQS_REGISTERS = tuple(f"register_{kind}" for kind in _KINDS)


def _called(node: ast.AST) -> str:
    function = node.func if isinstance(node, ast.Call) else None
    return getattr(function, "attr", getattr(function, "id", ""))


def _literal_arguments(node: ast.AST) -> set[str]:
    """The names in a call like `register("a", ...)`. None, if they are computed."""
    arguments = node.args if isinstance(node, ast.Call) else []
    if not (arguments and isinstance(arguments[0], ast.Constant)):
        return set()
    return {str(each.value) for each in arguments if isinstance(each, ast.Constant)}


def registers_with_fairseq(plugin: Plugin, name: str) -> bool:
    """Whether it may register this name."""
    nodes = (node for file in plugin.files() for node in ast.walk(parsed(file).tree))
    calls = (node for node in nodes if _called(node).startswith(_FAIRSEQS_REGISTERS))
    return any(name in (_literal_arguments(call) or {name}) for call in calls)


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


def plugin_text(plugin: Plugin, name: str) -> list[str]:
    """Of a plugin's one file, only what the idea with this name needs; other files whole."""
    files = plugin.files()
    if plugin.path not in files:
        return plain_text(files)
    files.remove(plugin.path)
    statements = parsed(plugin.path).tree.body
    provided, needed = list(map(_provided, statements)), {name}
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
