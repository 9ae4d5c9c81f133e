"""Running the real fairseq-preprocess over a folder's text."""

from collections.abc import Sequence
from pathlib import Path

from data_prep.base.errors import InputError
from data_prep.base.full_disk import full_disk
from data_prep.base.processes import completed, core_count
from data_prep.base.programs import find_program, last_line
from data_prep.build.folder import SOURCE, TARGET, text_name

# A worker must have enough text to repay its start; and a login node is shared.
_BYTES_PER_WORKER, _MOST_WORKERS = 500_000, 8


def binarize(folder: Path, extra_subsets: Sequence[str] = ()) -> None:
    """Write dictionaries, from the training text alone, and each subset's binary files."""
    size = (folder / text_name("train", TARGET)).stat().st_size
    workers = min(1 + size // _BYTES_PER_WORKER, core_count(), _MOST_WORKERS)
    tests = ",".join(f"text/{subset}" for subset in ("test", *extra_subsets))
    command = [
        find_program("fairseq-preprocess"),
        *("--source-lang", SOURCE, "--target-lang", TARGET),
        *("--trainpref", "text/train", "--validpref", "text/valid", "--testpref", tests),
        *("--destdir", ".", "--padding-factor", "1", "--workers", str(workers)),
    ]
    done = completed(command, cwd=folder)
    if done.returncode:
        cause = full_disk(folder, done.stderr) or last_line(done.stderr or done.stdout)
        raise InputError(f"fairseq-preprocess failed: {cause}")
    (folder / "preprocess.log").unlink(missing_ok=True)
    for number, subset in enumerate(extra_subsets, 1):
        for path in folder.glob(f"test{number}.*"):
            path.rename(folder / path.name.replace(f"test{number}", subset, 1))
