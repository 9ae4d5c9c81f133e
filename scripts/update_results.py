"""Copy finished runs into results/, and rewrite docs/results.md's table and plot: [OUT ...]"""

import shutil
import sys
from pathlib import Path
from typing import Any

import met_lab
from met_lab.reporting.charts import as_svg, learning_curves
from met_lab.reporting.rows import find_runs, sections_of

ROOT = Path(__file__).parent.parent
RESULTS, PAGE = ROOT / "results", ROOT / "docs/results.md"
MARK = "<!-- scripts/update_results.py writes the rest. -->\n\n"
_HEADINGS = "data", "model and training", "score", "last", "seeds", "gain", "published", "leaks"


def _cells(row: dict[str, Any]) -> list[str]:
    def number(key: str) -> str:
        return "" if row[key] is None else f"{row[key]:.1f}"

    name = row["name"].replace(" baseline", "").replace("target_format", "in format")
    paired = row["test"] == "paired t"
    gain = "{gain:+.1f} ({test_low:+.1f} to {test_high:+.1f})".format(**row) if paired else ""
    return [
        row["data"],
        name.replace("control_of", "as control of"),
        " ± ".join(filter(None, (number("mean"), number("std")))),
        number("last_mean"),
        str(row["n"]),
        gain,
        number("published_mean") + " on dev" * (row["published_subset"] == "dev"),
        f"{row['test_inputs_in_training']:,}" * (row["track"] == "recombining"),
    ]


def table() -> str:
    rows = [_HEADINGS, ["---"] * len(_HEADINGS), *map(_cells, met_lab.report(RESULTS).rows)]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in rows)


def plot() -> str:
    folders = (RESULTS.glob(f"scan-mcd2-lstm-none-{method}-*") for method in ("baseline", "met"))
    (section,) = sections_of(*find_runs(f for each in folders for f in each), "exact_match")
    figure = learning_curves(section)
    figure.axes[0].set(ylim=(0, 50), ylabel="exact match on MCD2's dev set")
    return as_svg(figure)


def main() -> None:
    for out in map(Path, sys.argv[1:]):
        for result in out.glob("runs/*/seed*/result.json"):
            kept = RESULTS / result.relative_to(out / "runs")
            kept.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(result, kept)
    PAGE.write_text(PAGE.read_text("utf-8").partition(MARK)[0] + MARK + table(), "utf-8")
    PAGE.with_suffix(".svg").write_text(plot(), "utf-8")


if __name__ == "__main__":
    main()
