"""Each row's trials, round by round."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from data_prep.base.errors import InputError
from met_lab.execution import forking, sweep
from met_lab.execution.sweep import Resources
from met_lab.experiment.cells import Cell
from met_lab.experiment.flags import Flags
from met_lab.experiment.plan import cells_as_they_run, is_prompted, plan_runs
from met_lab.experiment.results import TRIALS
from met_lab.experiment.rules import Rule
from met_lab.experiment.spec import tuning_row
from met_lab.tuning.space import RANDOM_TRIALS, Search, Space
from met_lab.tuning.trials import Trial, dev_score

_TRIALS_TO_A_ROUND = 4
# To be called hopeless, a trial must score less than this share of so many others.
_HOPELESS_SHARE = 0.5
_FEWEST_TO_JUDGE_BY = 3


@dataclass
class TunedRow:
    cell: Cell
    search: Search
    trials: list[Trial] = field(default_factory=list)
    # Its plain name, once it has a trial.
    title: str = ""

    @property
    def name(self) -> str:
        cell = self.cell
        return tuning_row(cell.benchmark, cell.model, cell.augment, cell.method)

    def ranked(self) -> list[Trial]:
        return sorted(self.trials, key=lambda t: (not t.is_whole, -round(t.dev, 6), t.dev_loss))

    def floor(self, at_halfway: bool) -> float:
        """Return the score under which a trial is hopeless, from the first seeds of the others."""
        firsts = [trial.scores[0] for trial in self.trials if trial.scores and trial.goes_on]
        if len(firsts) < _FEWEST_TO_JUDGE_BY:
            return 0.0
        return _HOPELESS_SHARE * median(s.halfway if at_halfway else s.score for s in firsts)


class Tuner:
    def __init__(
        self, rules: Sequence[Rule], seeds: range, dev_by: str | None, out: Path, where: Resources
    ) -> None:
        self._rules = rules
        self._seeds = seeds
        self._dev_by = dev_by
        self._out = out / TRIALS
        self._resources = where

    def tune(self, cells: Sequence[Cell], space: Space, trials: int) -> list[TunedRow]:
        """Search each cell's part of the space with up to this many trials."""
        rows = self._rows(cells, space, trials)
        with forking.server(any("--pretrained" in cell.flags for cell in cells)) as server:
            self._resources = self._resources._replace(fork_server=server)
            while any(row.search.left for row in rows):
                self._round(rows)
        for row in rows:
            if not row.ranked()[0].is_whole:
                causes = (trial.failure for trial in row.trials if trial.failure)
                raise InputError(
                    f"no trial of {row.name} finished: {next(causes, 'all were stopped')}"
                )
        return rows

    def _rows(self, cells: Sequence[Cell], space: Space, trials: int) -> list[TunedRow]:
        """Return the distinct rows, each with the part of the space that it has a use for."""
        example = {name: choices[0] for name, choices in space.items()}
        rows = {}
        for cell in cells_as_they_run([cell.with_values(example) for cell in cells], self._rules):
            own = {name: choices for name, choices in space.items() if name in cell.values()}
            fixed = cell.without(*space)
            rows[str(fixed.values())] = TunedRow(fixed, Search(own, trials))
        return list(rows.values())

    def _without_test(self, cell: Cell, values: Flags) -> Cell:
        cell = cell.without("test", "test_target").with_values(values)
        if not is_prompted(cell):  # Only prompting is made cheaper by a sample of dev.
            cell = cell.without("test_sample")
        has_dev = cell.benchmark or "valid" in cell.data
        return cell.with_values(
            {"for_tuning": self._dev_by or ("usual" if has_dev else "template")}
        )

    def _new_trials(self, row: TunedRow) -> Iterator[Trial]:
        floor = row.floor(at_halfway=True)
        asked = row.search.ask(_TRIALS_TO_A_ROUND if row.trials else RANDOM_TRIALS)
        for number, values in enumerate(asked, len(row.trials) + 1):
            cell = self._without_test(row.cell, values)
            runs = plan_runs([cell], self._rules, self._seeds, self._out)
            row.title = f"{runs[0].name} on {runs[0].spec.data.name}"
            runs = [run.model_copy(update={"name": f"{run.name}, trial {number}"}) for run in runs]
            # Only a first seed is stopped, so that no mean holds a run that was cut short.
            runs[0] = runs[0].model_copy(update={"floor_at_halfway": floor})
            yield Trial(values, runs)

    def _train(self, trials: Sequence[Trial], seeds: slice) -> None:
        runs = list({run.folder: run for trial in trials for run in trial.runs[seeds]}.values())
        if not runs:
            return
        sweep.check_programs(runs, self._resources)
        outcomes = {each.folder: each for each in sweep.carry_out(runs, self._resources)}
        for trial in trials:
            for outcome in (outcomes[run.folder] for run in trial.runs[seeds]):
                if outcome.failure:
                    trial.failure = outcome.failure
                else:
                    trial.scores.append(dev_score(outcome.run))

    def _round(self, rows: Sequence[TunedRow]) -> None:
        """Train some new trials of each row with their first seed, and the good ones with all."""
        done = sum(len(row.trials) for row in rows)
        new = [list(self._new_trials(row)) for row in rows]
        count = sum(map(len, new))
        total = done + count + sum(row.search.left for row in rows)
        print(f"trials {done + 1} to {done + count} of {total}", file=sys.stderr)
        self._train([trial for trials in new for trial in trials], slice(1))
        promising = []
        for row, trials in zip(rows, new, strict=True):
            row.trials += trials
            floor = row.floor(at_halfway=False)
            promising += [trial for trial in trials if trial.goes_on and trial.dev >= floor]
        self._train(promising, slice(1, None))
        for row, trials in zip(rows, new, strict=True):
            row.search.tell([trial.dev for trial in trials])
