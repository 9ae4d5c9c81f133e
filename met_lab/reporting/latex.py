"""Tables and captions in LaTeX, for a page with one column or two."""

import re
from collections.abc import Iterator, Sequence

from data_prep.base.errors import InputError
from met_lab.reporting.formats import escaped_grid, printable
from met_lab.reporting.tables import Table

_ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}\allowbreak{}",
    "±": r"$\pm$",
    "†": r"$^\dagger$",
    "[": "{[}",
    "*": "{*}",
    "\ufffd": "?",
}
_ROWS_TO_A_PAGE, _SCORES_TO_A_PAGE = 40, 6
# Of small type, in one column of a page that has two.
_CHARACTERS_TO_A_COLUMN = 50


def _escaped(text: str) -> str:
    text = "".join(_ESCAPES.get(character, character) for character in text)
    return re.sub("-(?=-)", "-{}", text)


def _cell(text: str) -> str:
    signed = re.sub(r"(^|[ }])-(?=\d)", r"\1$-$", _escaped(text))
    # A dagger takes no room, so that the digits of a column stay in line.
    return re.sub(r" (?=\(\d)", r"\\enspace", signed).replace(_ESCAPES["†"], r"\rlap{$^\dagger$}")


def check_label(label: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9:._/-]*", label):
        raise InputError(f"--latex-label may hold letters, digits and :._/-, unlike {label!r}")


def caption(text: str, label: str) -> str:
    command = rf"\caption{{{_escaped(printable(text))}}}"
    return rf"{command}\label{{{label}}}" if label else command


def _pages(table: Table) -> Iterator[tuple[list[str], list[list[str]]]]:
    """Yield the headings and the lines of each part of a table that fits a page."""
    headings, *lines = escaped_grid(table, _cell, r"\textbf{TEXT}")
    step = len(headings) if table.grid[0][0] == "#" else _SCORES_TO_A_PAGE
    for x in range(1, len(headings), step):
        filled = [line for line in lines if len(line) == 1 or any(line[x : x + step])]
        part = [line[:1] + line[x : x + step] for line in filled]
        for y in range(0, len(part), _ROWS_TO_A_PAGE):
            yield headings[:1] + headings[x : x + step], part[y : y + _ROWS_TO_A_PAGE]


def _tabular(headings: list[str], lines: list[list[str]]) -> Iterator[str]:
    is_detailed = headings[0] == r"\#"
    names, absent = ("ll", "") if is_detailed else ("l", "--")
    yield rf"\begin{{tabular}}{{{names.ljust(len(headings), 'r')}}}"
    yield r"\toprule"
    yield " & ".join(headings) + r" \\"
    for at, line in enumerate(lines):
        if len(line) == 1 or not at:
            yield r"\midrule"
        if len(line) == 1:
            yield rf"\multicolumn{{{len(headings)}}}{{l}}{{\emph{{{line[0]}}}}} \\"
        else:
            yield " & ".join(cell or absent for cell in line) + r" \\"
    yield r"\bottomrule"
    yield r"\end{tabular}"


def _floats(table: Table, legend: str) -> Iterator[str]:
    columns = zip(*(line for line in table.grid if len(line) > 1), strict=True)
    width = sum(2 + max(map(len, column)) for column in columns)
    kind = "table" if width <= _CHARACTERS_TO_A_COLUMN else "table*"
    title = table.title if table.title.endswith((".", "?", "!")) else f"{table.title}."
    for page, (headings, lines) in enumerate(_pages(table)):
        yield rf"\begin{{{kind}}}[t]"
        yield r"\centering\small\setlength{\tabcolsep}{5pt}"
        yield r"\sbox0{%"
        yield from _tabular(headings, lines)
        yield r"\unskip}"
        yield r"\ifdefined\resizebox\ifdim\wd0>\linewidth"
        yield r"\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi"
        yield r"\usebox0"
        if page:
            yield caption(f"{title} Continued.", "")
        else:
            yield caption(" ".join([title, table.lead, legend, *table.notes]), table.latex_label)
        yield rf"\end{{{kind}}}"


def as_latex(tables: Sequence[Table], legend: str) -> str:
    lines = [r"% Needs \usepackage{booktabs}. With graphicx too, a wide table shrinks to fit."]
    for number, table in enumerate(tables):
        lines += _floats(table, "" if number else legend)
    return "\n".join(lines) + "\n"
