"""Tables for a terminal and in Markdown. Users' text stays text."""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from typing import IO

from tabulate import tabulate

from met_lab.reporting.tables import Table

# They go, in this order, from a table that is wider than the terminal.
_DISPENSABLE = ("seeds", "test", "published", "leaks", "last")


def printable(text: str) -> str:
    """Replace control characters, which XML and TeX refuse and a terminal would obey."""
    return re.sub(
        r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", "\ufffd", " ".join(text.split())
    )


def escaped_grid(table: Table, escape: Callable[[str], str], bold: str) -> Iterator[list[str]]:
    """Yield each line's escaped cells. `bold` is the markup for bold, around the word TEXT."""
    for y, line in enumerate(table.grid):
        cells = []
        for x, cell in enumerate(map(printable, line)):
            strong = table.bold.get((y, x), "")
            rest = escape(cell[len(strong) :])
            cells.append(bold.replace("TEXT", strong) + rest if strong else rest)
        yield cells


def _width(grid: list[list[str]]) -> int:
    columns = zip(*(line for line in grid if len(line) > 1), strict=True)
    return sum(2 + max(map(len, column)) for column in columns)


def _fitted(table: Table, width: int) -> Table:
    """Move columns into the notes, until the table fits this width."""
    for heading in _DISPENSABLE:
        if _width(table.grid) <= width or heading not in table.grid[0] or table.grid[0][0] != "#":
            continue
        x = table.grid[0].index(heading)
        cells = {line[0]: line[x] for line in table.grid[1:] if len(line) > 1 and line[x]}
        moved = "; ".join(f"#{number} {cell}" for number, cell in cells.items())
        if len(cells) > 1 and len(set(cells.values())) == 1:
            moved = next(iter(cells.values()))
        grid = [line[:x] + line[x + 1 :] for line in table.grid]
        table = table._replace(grid=grid, notes=[f"{heading.capitalize()}: {moved}.", *table.notes])
    return table


def print_tables(tables: Sequence[Table], file: IO[str] | None = None) -> None:
    from rich import box, markup
    from rich.console import Console
    from rich.table import Table as RichTable

    console = Console(file=file, highlight=False, emoji=False, force_jupyter=False)
    if not console.is_terminal:
        console.width = 1_000
    for whole in tables:
        table = _fitted(whole, console.width)
        headings, *lines = escaped_grid(table, markup.escape, "[bold]TEXT[/]")
        shown = RichTable(
            box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True
        )
        for heading in headings:
            shown.add_column(heading, overflow="fold")
        for line in lines:
            shown.add_row(*_padded(line, headings), style="italic" if len(line) == 1 else None)
        console.print(printable(table.title), style="bold", soft_wrap=True, markup=False)
        if table.lead:
            console.print(printable(table.lead), soft_wrap=True, markup=False)
        console.print(shown)
        notes = map(printable, table.notes)
        console.print(*notes, "", sep="\n", style="dim", soft_wrap=True, markup=False)


def _padded(line: list[str], headings: list[str]) -> list[str]:
    """Return a line's cells, with the heading of a group in the column of the names."""
    if len(line) == len(headings):
        return line
    cells = ["", *line] if headings[0] == "#" else line
    return cells + [""] * (len(headings) - len(cells))


def as_text(tables: Sequence[Table]) -> str:
    file = io.StringIO()
    print_tables(tables, file)
    return file.getvalue()


def _markdown_text(text: str) -> str:
    # An underscore inside a word is no markup.
    escaped = re.sub(r"[\\`*\[\]|$~]|(?<![^\W_])_|_(?![^\W_])|^#(?!\d|$)", r"\\\g<0>", text)
    return escaped.replace("&", "&amp;").replace("<", "&lt;")


def markdown_grid(table: Table) -> str:
    headings, *lines = escaped_grid(table, _markdown_text, "**TEXT**")
    rows = [_padded([f"*{line[0]}*"] if len(line) == 1 else line, headings) for line in lines]
    return tabulate(rows, headings, "github", stralign=None, disable_numparse=True)


def as_markdown(tables: Sequence[Table], legend: str) -> str:
    blocks = []
    for table in tables:
        blocks.append(f"### {_markdown_text(printable(table.title))}")
        blocks.append(_markdown_text(printable(table.lead)))
        blocks.append(markdown_grid(table))
        blocks.append("\n".join(f"- {_markdown_text(printable(note))}" for note in table.notes))
    return "\n\n".join(filter(None, [*blocks, legend])) + "\n"
