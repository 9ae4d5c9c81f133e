"""What a search found: its trials as tables, and the winners as a recipe."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from data_prep.preparation.folder import PreparedFolder
from met_lab.experiment.flags import as_label
from met_lab.experiment.names import varying
from met_lab.experiment.recipes import Grid, Recipe, write_recipe
from met_lab.experiment.spec import Tuning
from met_lab.reporting import formats
from met_lab.reporting.tables import Table
from met_lab.tuning.tuner import TunedRow


def _best_grid(row: TunedRow) -> Grid:
    best = row.ranked()[0]
    manifest = PreparedFolder(best.runs[0].data_folder).manifest
    tuning = Tuning(
        trials=len(row.trials),
        chosen=best.values,
        row=row.name,
        dev_hash=manifest.hashes["valid"],
        share_of_test=manifest.dev_fraction,
    )
    values = row.cell.with_values(best.values).values()
    return Grid({name: [value] for name, value in values.items()}, tuning=tuning)


def _table(row: TunedRow) -> Table:
    ranked = row.ranked()
    varied = varying([trial.values for trial in ranked])
    grid = [[*(name.lstrip("-") for name in varied[0]), "dev", "dev loss", "seeds", ""]]
    notes = []
    for trial, values in zip(ranked, varied, strict=True):
        scores = [f"{trial.dev:.2f}", f"{trial.dev_loss:.3f}"] if trial.scores else ["", ""]
        state = "" if trial.is_whole else trial.state
        grid.append([*map(str, values.values()), *scores, str(len(trial.scores)), state])
        warnings = (text for score in trial.scores for text in score.warnings)
        texts = filter(None, dict.fromkeys([trial.failure, *warnings]))
        notes += [f"{as_label(trial.values)}: {text}" for text in texts]
    grid[1][-1] = "best"
    return Table(row.title, grid, notes)


class TuningOutcome:
    """Made by `met_lab.tune`. It stands for the path of its recipe wherever one is wanted."""

    def __init__(self, rows: Sequence[TunedRow], out: Path) -> None:
        self._rows = rows
        self.recipe = out / "best.yaml"

    def __fspath__(self) -> str:
        return str(self.recipe)

    @property
    def trials(self) -> list[dict[str, object]]:
        """By row, and then from the best to the worst."""
        return [
            {
                "row": row.name,
                "values": trial.values,
                "dev": trial.dev,
                "dev_loss": trial.dev_loss,
                "seeds": len(trial.scores),
                "state": trial.state,
            }
            for row in self._rows
            for trial in row.ranked()
        ]

    def write_recipe(self, searched: Recipe) -> None:
        grids = list(map(_best_grid, self._rows))
        write_recipe(
            replace(searched, grids=grids, title="The best trial of each row"), self.recipe
        )

    def show(self) -> None:
        formats.print_tables(list(map(_table, self._rows)))

    def __str__(self) -> str:
        return formats.as_text(list(map(_table, self._rows)))
