from pathlib import Path

from . import misbehave


def cli_main():
    misbehave("GENERATE")
    print((Path(__file__).parents[3] / "fixtures/format1/run/generate-test.txt").read_text())
