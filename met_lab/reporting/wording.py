"""Numbers and lists as the sentences of a report give them."""

from collections.abc import Iterable

from data_prep.benchmarks import BENCHMARKS
from met_lab.reporting.rows import Row
from met_lab.reporting.statistics import LEVEL

_BENCHMARKS = {
    name.lower(): name for name in ("SCAN", "COGS", "ReCOGS", "SLOG", "GeoQuery", "ATIS", "Scholar")
}
_METRICS = {"bleu": "BLEU", "chrf": "chrF", "by_template": "mean score of the templates"}


def metric_name(metric: str) -> str:
    return _METRICS.get(metric, metric.replace("_", " "))


def data_name(data: str) -> str:
    """Return a benchmark's name as papers spell it, as `SCAN (MCD2)` for `scan/mcd2`."""
    family, _, split = data.partition("/")
    if data not in BENCHMARKS or family not in _BENCHMARKS:
        return data
    split = split.replace("_", " ").replace("tmcd", "TMCD").replace("mcd", "MCD")
    return f"{_BENCHMARKS[family]} ({split})" if split else _BENCHMARKS[family]


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def listed(names: Iterable[str]) -> str:
    """Join distinct names, as in `a, b and c`."""
    *first, last = dict.fromkeys(names)
    return f"{', '.join(first)} and {last}" if first else last


def seed_count(rows: Iterable[Row]) -> str:
    """Return how many seeds the rows have, as `5 seeds` or `3 to 5 seeds`."""
    counts = [len(row.values) for row in rows]
    if max(counts) == 1:
        return "one seed"
    if min(counts) == max(counts):
        return f"{counts[0]} seeds"
    return f"{min(counts)} to {max(counts)} seeds"


def score_text(row: Row, digits: int) -> str:
    mean = f"{row.mean:.{digits}f}"
    return mean if row.std is None else f"{mean} ± {row.std:.{digits}f}"


def p_text(p: float | None) -> str:
    if p is None:
        return ""
    if p < 0.001:
        return "< 0.001"
    # Rounding must not make a significant p look like 0.05.
    return f"{min(p, 0.049) if p < LEVEL else p:.3f}"


def p_clause(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p_text(p)}"
