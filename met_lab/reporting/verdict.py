"""The sentences above a table, which say what won and how surely."""

from met_lab.reporting.differences import Difference
from met_lab.reporting.findings import Findings, best_score
from met_lab.reporting.notes import one_template
from met_lab.reporting.rows import Row, Section
from met_lab.reporting.statistics import FEWEST_SEEDS
from met_lab.reporting.wording import capitalized, listed, p_clause, p_text


def _how_surely(difference: Difference) -> str:
    test, holm_p = difference.test, difference.holm_p
    if not test:
        return "There is no test of that difference."
    figures = f"{test.name}, {p_clause(test.p)}"
    if not test.has_enough_seeds:
        return f"With fewer than {FEWEST_SEEDS} seeds a side, that may be luck ({figures})."
    if holm_p is None:
        return f"That comparison was not declared, so it gets no verdict ({figures})."
    if p_text(holm_p) != p_text(test.p):
        figures += f"; after Holm's correction, {p_clause(holm_p)}"
    verdict = "is significant" if difference.is_significant else "may be chance"
    return f"The difference {verdict} ({figures})."


def _gap(mean: float) -> str:
    """Return a difference in words, as `2.5 above`."""
    if not mean:
        return "level with"
    size = round(abs(mean), 1) or "less than 0.1"
    side = "above" if mean > 0 else "below"
    return f"{size} {side}"


def _comparison(subject: str, row: Row, findings: Findings) -> str:
    difference = findings.differences[row]
    baseline = findings.name(difference.baseline)
    sentences = [f"{subject} is {_gap(difference.mean)} {baseline}.", _how_surely(difference)]
    if difference.others:
        sentences.append("The two differ in more than the thing under test, as a note says.")
    if text := one_template(row, difference):
        sentences.append(f"{capitalized(text)}.")
    return " ".join(sentences)


def _main_comparisons(section: Section, winners: list[Row], findings: Findings) -> list[Row]:
    """Return the rows whose comparison was declared, or else one that involves a winner."""
    differences = {
        row: findings.differences[row] for row in section.rows if row in findings.differences
    }
    if declared := [row for row, each in differences.items() if each.is_declared]:
        return declared
    if compared := [row for row in winners if row in differences]:
        return compared[:1]
    rivals = [row for row, each in differences.items() if each.baseline in winners]
    return sorted(rivals, key=lambda row: abs(differences[row].mean))[:1]


def verdict(section: Section, findings: Findings) -> str:
    rows = section.rows
    if len(rows) == 1:
        return f"{findings.name(rows[0])} scores {rows[0].mean:.1f}, with no row to compare."
    best = best_score((row.mean for row in rows), rows[0].metric)
    winners = [row for row in rows if round(row.mean, 1) == round(best, 1)]
    verb = "scores" if len(winners) == 1 else "score"
    sentences = [f"{listed(map(findings.name, winners))} {verb} best, with {best:.1f}."]
    for at, row in enumerate(_main_comparisons(section, winners, findings)):
        subject = "That" if not at and [row] == winners else findings.name(row)
        sentences.append(_comparison(subject, row, findings))
    return " ".join(sentences)
