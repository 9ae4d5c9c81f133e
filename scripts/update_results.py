"""Copy finished runs into results/ and rewrite docs/results.md: update_results.py [OUT ...]"""

import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGE = ROOT / "docs/results.md"
MARK = "<!-- Below: the output of `met report results --format md`. -->\n\n"


def main() -> None:
    for out in map(Path, sys.argv[1:]):
        for result in out.glob("runs/*/seed*/result.json"):
            kept = ROOT / "results" / result.relative_to(out / "runs")
            kept.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(result, kept)
    report = [str(Path(sys.executable).with_name("met")), "report", str(ROOT / "results")]
    tables = subprocess.check_output([*report, "--format", "md"], encoding="utf-8")
    PAGE.write_text(PAGE.read_text("utf-8").partition(MARK)[0] + MARK + tables, "utf-8")
    subprocess.run([*report, "--out", str(PAGE.with_suffix(".svg"))], check=True)


if __name__ == "__main__":
    main()
