"""A section as rows of text, the same in every format."""

from collections.abc import Iterator

from met_lab.report.table import AXES, Report, Row, Section

LEGEND = (
    "Mean ± sample standard deviation over seeds. A difference has Welch's 95% interval, and p "
    "from a two-sided permutation test over seeds, not corrected for multiple comparisons. "
    "Leaks are test inputs that the training set holds / that a negative can reach."
)
_HEADINGS = (
    *("#", *AXES, "options", "score", "n", "seeds"),
    *("difference", "95% interval", "p", "published", "leaks"),
)


def title(report: Report, section: Section) -> str:
    metric = "exact match" if report.metric == "exact_match" else report.metric
    track = " (recombining track: training may hold test inputs)" * section.recombining
    return f"{section.data}{track}: {metric}"


def leaks(row: Row) -> tuple[int, int | None]:
    """Test inputs in training, and those that the row's negatives can reach (at most)."""
    audit, flags = row.first["audit"], row.first["options"]["train"]
    weight = float(flags.get("--met-weight", flags["--criterion"] in ("met", "met_meta")))
    edits = "substitution" if flags.get("--met-edits", "substitute") == "substitute" else "any_edit"
    return audit["in_training"], audit[f"reachable_by_{edits}"] if weight else None


def _with_share(count: int | None, row: Row) -> str:
    if not count:
        return "-" if count is None else "0"
    return f"{count} ({100 * count / row.first['audit']['test_rows']:.3g}%)"


def _cells(row: Row) -> list[str]:
    spread = "" if row.std is None else f" ± {row.std:.2f}"
    comparison = ["", "", ""]
    if row.difference and row.baseline:
        interval, p = row.difference.interval, row.difference.p
        comparison = [
            f"{row.difference.mean:+.2f} vs #{row.baseline.number}",
            f"[{interval[0]:+.2f}, {interval[1]:+.2f}]" if interval else "",
            f"{p:.3f}" if p >= 0.001 else "< 0.001",
        ]
    published = ""
    if figure := row.published:
        published = f"{figure.mean:.2f} ± {figure.std:.2f}" + " (dev)" * (figure.subset == "dev")
    return [
        str(row.number),
        *(row.setting[axis] for axis in AXES),
        row.options_text,
        f"{row.mean:.2f}{spread}",
        str(len(row.values)),
        " ".join(f"{value:.2f}" for value in row.values.values()),
        *comparison,
        published,
        " / ".join(_with_share(count, row) for count in leaks(row)),
    ]


def grid(section: Section) -> list[list[str]]:
    """The headings and then each row, without the columns that are empty."""
    columns = zip(_HEADINGS, *map(_cells, section.rows), strict=True)
    return [list(cells) for cells in zip(*(c for c in columns if any(c[1:])), strict=True)]


def _machines(section: Section) -> Iterator[str]:
    minutes: dict[str, list[float]] = {}
    for _, result in (run for row in section.rows for run in row.runs.values()):
        hardware, time = result["hardware"], result["time"]
        machine = hardware["gpu"] or f"{hardware['cpu']}, {hardware['threads']}-thread"
        seconds = time["training_seconds"] + time["decoding_seconds"]
        minutes.setdefault(machine, []).append(seconds / 60)
    for machine, each in minutes.items():
        span = " to ".join(dict.fromkeys(f"{value:.1f}" for value in (min(each), max(each))))
        yield f"Ran on {machine}, in {span} minutes a run."


def footnotes(section: Section) -> list[str]:
    return [*section.notes, *_machines(section), f"Signature: {section.signature}"]
