"""YAML as values that know their file and line."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from data_prep.base.errors import InputError, choose
from data_prep.readers.text import read_text

# With every alias written out.
MAX_VALUES = 100_000


@contextmanager
def blamed_on(place: str | None) -> Iterator[None]:
    """Put a file and line, if there is one, before the message of bad input."""
    try:
        yield
    except InputError as error:
        if not place:
            raise
        raise InputError(f"{place}: {error}") from None


class Node(NamedTuple):
    # A dict of nodes by their keys' text, a list of nodes, or a scalar as YAML types it.
    value: Any
    # A scalar as it was typed, so that the word `no` is no boolean. None for null.
    text: str | None
    place: str

    def mapping(self, what: str, keys: Sequence[str] = ()) -> dict[str, "Node"]:
        if not isinstance(self.value, dict):
            raise InputError(f"{self.place}: {what} must be a mapping")
        if keys:
            for key, node in self.value.items():
                with blamed_on(node.place):
                    choose("key", key, dict.fromkeys(keys))
        return self.value

    def scalars(self, what: str) -> list["Node"]:
        """Return the one value, or those of a list."""
        nodes = self.value if isinstance(self.value, list) else [self]
        if not nodes or any(isinstance(node.value, list | dict) for node in nodes):
            raise InputError(f"{self.place}: {what} must be a value, or a list of one or more")
        return nodes

    def plain(self) -> object:
        """Return the value without the places of its parts."""
        if isinstance(self.value, dict):
            return {key: node.plain() for key, node in self.value.items()}
        return [node.plain() for node in self.value] if isinstance(self.value, list) else self.value

    def texts(self, what: str) -> list[str]:
        return [str(node.text) for node in self.scalars(what)]


def _size(node: yaml.Node, path: Path, sizes: dict[int, int]) -> int:
    """Count values without writing aliases out, and refuse a repeated key on the way."""
    if id(node) not in sizes:
        children = node.value if isinstance(node, yaml.SequenceNode) else []
        if isinstance(node, yaml.MappingNode):
            children, seen = [value for _, value in node.value], set()
            for key, _ in node.value:
                place = f"{path}, line {key.start_mark.line + 1}"
                if not isinstance(key, yaml.ScalarNode):
                    raise InputError(f"{place}: a key must be plain text")
                if key.value in seen:
                    raise InputError(f"{place}: the key {key.value!r} is repeated")
                seen.add(key.value)
        sizes[id(node)] = 1 + sum(_size(child, path, sizes) for child in children)
    return sizes[id(node)]


def _converted(node: yaml.Node, start: yaml.Node, path: Path, loader: yaml.SafeLoader) -> Node:
    place = f"{path}, line {start.start_mark.line + 1}"
    if isinstance(node, yaml.MappingNode):
        loader.flatten_mapping(node)
        entries = {key.value: _converted(value, key, path, loader) for key, value in node.value}
        return Node(entries, None, place)
    if isinstance(node, yaml.SequenceNode):
        return Node([_converted(item, item, path, loader) for item in node.value], None, place)
    value = loader.construct_object(node)
    plain = value if isinstance(value, bool | int | float | None) else node.value
    return Node(plain, None if value is None else node.value, place)


def read_yaml(path: Path) -> Node:
    try:
        loader = yaml.SafeLoader(read_text(path))
        if (root := loader.get_single_node()) is None:
            raise InputError(f"{path} is empty")
        if _size(root, path, {}) > MAX_VALUES:
            raise InputError(f"{path} holds more than {MAX_VALUES:,} values, aliases included")
        return _converted(root, root, path, loader)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path}, line {mark.line + 1}" if mark else path
        raise InputError(f"{place}: not YAML ({getattr(error, 'problem', 'unreadable')})") from None
