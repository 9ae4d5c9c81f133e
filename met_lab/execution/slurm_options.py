"""`--slurm-option` as submitit's parameters."""

import math
import os
import re
import shutil
from collections.abc import Sequence
from typing import NamedTuple

from data_prep.base.errors import InputError

_DAY = 24 * 60
# With these, sbatch would queue the jobs and not tell submitit their number in time.
_HIDE_THE_JOBS = ("parsable", "quiet", "wait")


def _minutes(limit: str) -> int:
    """Read sbatch's M, M:S, H:M:S, D-H, D-H:M and D-H:M:S, rounded up as it does."""
    if limit.lower() in ("infinite", "unlimited", "-1"):
        limit = "0"
    match = re.fullmatch(r"(?:(\d+)-)?(\d+(?::\d+){0,2})", limit)
    if not match:
        raise InputError(f"Slurm's time is minutes, H:M:S or D-H:M:S, not {limit!r}")
    fields = [int(field) for field in match[2].split(":")]
    units = (3600, 60, 1) if match[1] or len(fields) == 3 else (60, 1)
    seconds = sum(field * unit for field, unit in zip(fields, units, strict=False))
    # Zero means no limit, but submitit needs a number.
    return int(match[1] or 0) * _DAY + math.ceil(seconds / 60) or 365 * _DAY


def _parsed(option: str) -> tuple[str, str | bool]:
    spelt_out = re.sub(r"^-?t(?:[= ]|(?=\d))", "time=", option)
    spelt_out = re.sub(r"^-*cluster(?=[= ])", "clusters", spelt_out)
    match = re.fullmatch(r"-*([a-z][\w-]+)(?:[= ](.*))?", spelt_out)
    if not match:
        raise InputError(
            f"--slurm-option takes sbatch's long names, as NAME or NAME=VALUE, not {option!r}"
        )
    if match[1] in _HIDE_THE_JOBS:
        raise InputError(f"with --slurm-option {match[1]}, `met run` could not follow its jobs")
    return match[1].replace("-", "_"), True if match[2] is None else match[2]


class SlurmOptions(NamedTuple):
    threads: int
    # By this submitit tells a job that ran out of time from one that was preempted.
    minutes: int
    # sbatch's options, with underscores for dashes.
    sbatch: dict[str, str | bool]

    @classmethod
    def of(cls, options: Sequence[str], threads: int) -> "SlurmOptions":
        given = dict(map(_parsed, options))
        # sbatch lets these variables override a script's own lines.
        limit = os.environ.get("SBATCH_TIMELIMIT") or given.get("time", str(_DAY))
        if cluster := os.environ.get("SBATCH_CLUSTERS") or given.get("clusters"):
            # Each cluster numbers its own jobs, and submitit does not say which one took ours.
            if cluster in (True, "all") or "," in str(cluster):
                raise InputError("`met run` follows its jobs on one cluster; give clusters=NAME")
            given["clusters"] = cluster
        return cls(threads, _minutes("" if limit is True else str(limit)), given)

    def for_submitit(self) -> dict[str, object]:
        return {
            "job_name": "met",
            "cpus_per_task": self.threads,
            "time": self.minutes,
            "additional_parameters": self.sbatch,
        }


def check_slurm() -> None:
    for program in ("sbatch", "srun", "squeue"):
        if not shutil.which(program):
            raise InputError(f"--slurm needs Slurm's {program}, which is not on the PATH")
