import sys
from pathlib import Path

from . import misbehave, value_of

FORMAT_1 = Path(__file__).parents[3] / "fixtures/format1"


def cli_main():
    misbehave("GENERATE")
    sources = Path(sys.argv[1], f"text/{value_of('--gen-subset')}.src").read_text()
    if sources == (FORMAT_1 / "data/text/test.src").read_text():
        print((FORMAT_1 / "run/generate-test.txt").read_text())
    else:
        print(*(f"H-{row}\t0\tA" for row in range(len(sources.splitlines()))), sep="\n")
