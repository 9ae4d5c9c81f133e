"""Finished runs with chosen scores, for the tests of reports."""

import json
import shutil

import met_lab
from tests.helpers import FORMAT_1


def write_runs(folder, scores, method="baseline", flags=(), named=(), **changes):
    result = json.loads((FORMAT_1 / "run/result.json").read_text())
    result["setting"] = {"benchmark": "scan/mcd2", "model": "lstm", "size": "small"}
    result["setting"] |= {"augment": "none", "method": method, **dict(named)}
    result["setting"] = {name: value for name, value in result["setting"].items() if value}
    result["options"]["train"] |= {"--criterion": method.replace("baseline", "cross_entropy")}
    result["options"]["train"] |= dict(flags)
    cell = folder / f"cell{len(list(folder.iterdir()))}"
    for seed, score in enumerate(scores, 1):
        path = shutil.copytree(FORMAT_1 / "run", cell / f"seed{seed}")
        changed = result | changes | {"seed": seed, "exact_match": score}
        (path / "result.json").write_text(json.dumps(changed))
    return cell


def rows_of(*folders, **options):
    return met_lab.report(*folders, **options).rows
