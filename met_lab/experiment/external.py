"""Another system's score, kept as a result so that it can stand in a report."""

import re
from pathlib import Path

from data_prep.base.errors import InputError
from data_prep.base.pairs import Pair, hash_pairs
from data_prep.preparation.audit import audit_leaks
from data_prep.preparation.folder import PreparedFolder
from data_prep.readers import Columns, read_pairs
from met_lab.experiment.identity import Fingerprints, digest
from met_lab.experiment.record import Options
from met_lab.experiment.results import EXTERNAL, Result, facts_of_data, write_result
from met_lab.scoring.score import Score


def keep(
    score: Score,
    folder: PreparedFolder,
    out: Path,
    name: str,
    seed: int,
    trained_on: Path | None,
    columns: Columns,
) -> Result:
    if score.subset != "test":
        raise InputError(f"a report holds scores on test, not on {score.subset}")
    if seed < 0:
        raise InputError(f"--seed must be 0 or more, not {seed}")
    given, facts = folder.manifest["options"], facts_of_data(folder, Options())
    data = given.get("benchmark") or given["train"]
    setting = {"model": name, "size": "", "augment": given["augment"], "method": EXTERNAL}
    setting |= {key: given[key] for key in ("benchmark", "target_format") if key in given}
    if trained_on:
        train = read_pairs(trained_on, columns=columns).pairs
        test = [Pair.of(row.source, row.reference) for row in score.predictions()]
        audit = (score.audit or {}) | {
            "in_training": audit_leaks([], train, test, {})["in_training"]
        }
        score = score.model_copy(update={"audit": audit, "repeats_training_target": None})
        setting["train"] = f"{trained_on.name} #{hash_pairs(train)[:12]}"
        facts["data_hashes"] = facts["data_hashes"] | {"train": hash_pairs(train)}
    slug = re.sub(r"\W+", "-", f"{data}-{name}")[:80]
    place = out / "runs" / f"{slug}-{digest([setting, facts['data_hashes']])}" / f"seed{seed}"
    if (place / "result.json").exists():
        raise InputError(f"{place} already holds a score; give another --seed, or remove it")
    facts["scorers"] = Fingerprints().scorers()
    return write_result(place, score, facts | {"data": data, "setting": setting, "seed": seed})
