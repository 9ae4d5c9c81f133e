"""Add sweeps to results/, and rewrite the tables that quote it: [COMMIT OUT ...]"""

import gzip
import json
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tabulate import tabulate

import met_lab
from data_prep.base.storage import write_json
from met_lab.experiment.results import ARCHIVE, FORMAT, FORMAT_VERSION, RESULT, read_archive

ROOT = Path(__file__).parent.parent
RESULTS = ROOT / "results"
_GENERATED = re.compile(r"(?s)(?<=<!-- generated table -->\n\n).*?(?=\n\n<!-- end -->)")
_WORDS = {
    "transformer": "Transformer",
    "lstm": "LSTM",
    "lstm_copy": "Copying LSTM",
    "embedding_attention": "Embedding attention",
    "pretrained": "Fine-tuned",
    "prompted": "Prompted",
    "prim2primx": "prim2primX",
    "artificial": "artificial primitives",
    "spans": "span substitution",
    "lexsym": "LexSym",
    "geca": "GECA",
    "met": "MET",
    "met_meta": "MET-Meta",
    "maml": "MAML",
}
_HEADLINE = {"benchmark": "geoquery/query", "model": "lstm_copy", "size": "small"}
_SAID_ELSEWHERE = r"--met-negatives \w+|--met-bf16|--store-ema|lexicon_rule \w+|copies \d+|code \w+"

ReportRow = dict[str, Any]


def _label(row: ReportRow) -> str:
    parts = [row["model"], *row["augment"].split("+"), row["method"]]
    name = " + ".join(_WORDS.get(part, part) for part in parts if part not in ("none", "baseline"))
    return f"{name} (paper's negatives)" if "classes" in str(row["negatives"]) else name


def _options(row: ReportRow) -> str:
    options = " ".join(re.sub(_SAID_ELSEWHERE, "", row["options"]).split())
    options = re.sub(r"control_of (\S+)", r"preset as for \1", options)
    sample = re.search(r"sample:(\d+)", row["signature"])
    options += f" test_sample {sample[1]}" if sample else ""
    return f"`{options.strip()}`" if options else ""


def _score(row: ReportRow) -> str:
    return f"{row['mean']:.1f}" if row["std"] is None else f"{row['mean']:.1f} ± {row['std']:.1f}"


def _gain(row: ReportRow) -> str:
    if row["difference"] is None:
        return ""
    if row["n"] == 1 or row["test"] is None:
        return f"{row['difference']:+.1f}"
    return "{difference:+.1f} ({interval_low:+.1f} to {interval_high:+.1f})".format(**row)


def _table(rows: Iterable[list[str]], *headings: str) -> str:
    return tabulate(rows, headings, "github", stralign=None, disable_numparse=True)


def full_table(rows: list[ReportRow]) -> str:
    cells = (
        [
            *(row["data"], _label(row), _options(row), str(row["n"]), _score(row), _gain(row)),
            "" if row["published_subset"] != "test" else f"{row['published_mean']:.1f}",
            f"{row['test_inputs_in_training']:,}",
            row["commit"],
        ]
        for row in rows
    )
    headings = "Data", "System", "Options", "Seeds", "Score", "Gain", "Published", "Leaks", "Commit"
    return _table(cells, *headings)


@contextmanager
def _headline_runs() -> Iterator[str]:
    """A folder of the runs that the README shows. They set only a method and an augmenter."""
    with tempfile.TemporaryDirectory() as folder:
        for number, run in enumerate(read_archive(RESULTS / ARCHIVE)):
            if {
                k: v for k, v in run.setting.items() if k not in ("method", "augment")
            } == _HEADLINE:
                stored = {"format": FORMAT, "format_version": FORMAT_VERSION}
                write_json(Path(folder, str(number), RESULT), stored | run.model_dump(mode="json"))
        yield folder


def readme_table() -> str:
    with _headline_runs() as folder:
        cells = [[_label(row), _score(row), _gain(row)] for row in met_lab.report(folder).rows]
    return _table(cells, "System", "Exact match", "Gain (95% interval)")


def readme_figure() -> str:
    with _headline_runs() as folder:
        labels = {row["name"]: _label(row) for row in met_lab.report(folder).rows}
        labels["geoquery/query"] = "GeoQuery"
        return met_lab.report(folder, figure="scores", labels=labels).render("svg")


def generated() -> dict[Path, str]:
    """Each file that follows from the archive."""
    report = met_lab.report(RESULTS)
    files = {RESULTS / "results.csv": report.render("csv")}
    tables = {"docs/results.md": full_table(report.rows), "README.md": readme_table()}
    for name, table in tables.items():
        files[ROOT / name] = _GENERATED.sub(table, (ROOT / name).read_text("utf-8"))
    return files


def add(commit: str, sweeps: Iterable[Path]) -> None:
    """A run takes the place of one with the same settings and seed."""
    stored = list(map(json.loads, gzip.decompress((RESULTS / ARCHIVE).read_bytes()).splitlines()))
    for path in (path for sweep in sweeps for path in sorted(sweep.glob(f"runs/*/seed*/{RESULT}"))):
        new = json.loads(path.read_bytes()) | {"commit": commit}
        stored = [
            old for old in stored if (old.get("key"), old["seed"]) != (new["key"], new["seed"])
        ]
        stored.append(new)
    text = "".join(json.dumps(result, ensure_ascii=False) + "\n" for result in stored)
    (RESULTS / ARCHIVE).write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    if sys.argv[1:]:
        add(sys.argv[1], map(Path, sys.argv[2:]))
    for path, text in generated().items():
        path.write_text(text, "utf-8")
    (ROOT / "docs/geoquery.svg").write_text(readme_figure(), "utf-8")
