"""The process of a prompted run: DATA OUT SEED THREADS, and then the model's flags."""

import sys
from pathlib import Path

from data_prep.base import errors
from data_prep.base.plugins import load_plugins
from data_prep.preparation.folder import PreparedFolder
from met_lab.prompting.answering import answer
from met_lab.prompting.settings import Settings


def main() -> None:
    data, out, seed, threads, *words = sys.argv[1:]
    load_plugins()
    settings = Settings.of(dict(word.split("=", 1) for word in words))
    answer(PreparedFolder(Path(data)), settings, int(seed), int(threads), Path(out))


if __name__ == "__main__":
    errors.run_command(main)
