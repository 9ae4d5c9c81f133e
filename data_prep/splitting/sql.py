"""The structure of an SQL query."""

import re
from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from data_prep.base.pairs import Sentence, spread_sample

_TOKEN = re.compile(r"""'(?:[^']|'')*'|"[^"]*"|`[^`]*`|\d+\.\d+|\w+|[<>!] ?=|< ?>|\|\||\S""")
_VALUE = "0"
_BEFORE_A_VALUE = {"=", "<", ">", "<=", ">=", "!=", "<>", "||", "like", "between", "then", "else"}
_QUERY_START = re.compile(r"[\s(]*(select|with|insert|update|delete)\b", re.IGNORECASE)
_QUERIES_TRIED = 100


class Parts(NamedTuple):
    operators: list[str]
    # Of tables and columns.
    names: list[str]
    compounds: list[Hashable]


def _takes_a_value(before: list[str]) -> bool:
    """Tell whether double quotes after these tokens hold a text, and not the name of a column."""
    *_, third, second, last = "", "", "", *before[-3:]
    in_a_list = (second, last) in (("in", "("), ("values", "("), (_VALUE, ","))
    return last in _BEFORE_A_VALUE or in_a_list or (third, last) == ("between", "and")


def _without_values(query: str) -> list[str]:
    tokens: list[str] = []
    for token, after in pairwise([*_TOKEN.findall(query), ""]):
        is_quoted = len(token) > 1 and token[0] in '"`'
        is_a_text = token[0] == '"' and is_quoted and after != "." and _takes_a_value(tokens)
        if is_a_text or token[0] == "'" or token.replace(".", "").isdecimal():
            tokens.append(_VALUE)
        elif is_quoted:
            name = token[1:-1].strip()
            tokens.append(name if name.isidentifier() else f"`{name}`")
        else:
            tokens.append(token.replace(" ", ""))
    return tokens


def template(target: Sentence) -> str:
    """Return the query without its values. Case, spacing and the names of aliases do not count."""
    tokens = _without_values(" ".join(target).casefold().rstrip("; "))
    # Only a table's alias stands before a dot. Another may be the name of a column too.
    qualifiers = dict.fromkeys(name for name, after in pairwise(tokens) if after == ".")
    # AS is optional, except in `name AS (` and `AS type )`.
    kept = [
        token
        for token, name, after in zip(
            tokens, [*tokens[1:], ""], [*tokens[2:], "", ""], strict=False
        )
        if token != "as" or name == "(" or (after in ("(", ")") and name not in qualifiers)
    ]
    defined = {
        name
        for before, table, name in zip(kept, kept[1:], kept[2:], strict=False)
        if table == ")" or (before in ("from", "join", ",") and table.isidentifier())
    }
    aliases = [name for name in qualifiers if name in defined]
    numbered = {name: f"alias{number}" for number, name in enumerate(aliases)}
    return " ".join(map(numbered.get, kept, kept))


def _parsed(query: str) -> Any:
    import sqlglot

    try:
        return sqlglot.parse_one(query, dialect="sqlite")
    except (sqlglot.errors.SqlglotError, RecursionError):
        return None


def are_queries(targets: Sequence[Sentence]) -> bool:
    sample = spread_sample(targets, _QUERIES_TRIED)
    likely = [target for target in sample if _QUERY_START.match(" ".join(target))]
    from_a_table = (query for query in map(template, likely) if " from " in query)
    return sum(_parsed(query) is not None for query in from_a_table) > len(sample) / 2


def parts(query: str) -> Parts:
    """Return a template's parts. A compound is an operator with one operand, or with both.

    A query that does not parse has its tokens as names, and their pairs as compounds.
    """
    from sqlglot import exp

    if (root := _parsed(query)) is None:
        return Parts([], query.split(), list(pairwise(query.split())))
    tables = {table.alias_or_name: table.name for table in root.find_all(exp.Table)}

    def is_name(node: Any) -> bool:
        return isinstance(node, exp.Column | exp.Table | exp.Identifier)

    def label(node: Any) -> str:
        if isinstance(node, exp.Column) and node.table in tables:
            return f"{tables[node.table]}.{node.name}"
        return node.name if is_name(node) or isinstance(node, exp.Anonymous) else node.key.upper()

    found = Parts([], [], [])
    for node in root.walk(prune=is_name):
        if is_name(node):
            found.names.append(label(node))
        else:
            found.operators.append(label(node))
        if node.parent:
            found.compounds.append((label(node.parent), node.arg_key, label(node)))
        if isinstance(node, exp.Binary):
            found.compounds.append((label(node.left), label(node), label(node.right)))
    return found
