"""Another system's score, kept as a result so that it can stand in a report."""

import re
from pathlib import Path

from data_prep.base.errors import InputError
from data_prep.base.pairs import Pair, hash_pairs
from data_prep.preparation.audit import audit_leaks
from data_prep.preparation.folder import PreparedFolder
from data_prep.readers import Columns, read_pairs
from met_lab.experiment.flags import Flags
from met_lab.experiment.identity import Fingerprints
from met_lab.experiment.results import RESULT, Record, Result, new_result, write_result
from met_lab.experiment.spec import EXTERNAL, DataSpec, Method, Model, RunSpec, digest
from met_lab.scoring.score import Score


def _audited(score: Score, train: list[Pair]) -> Score:
    """Return the score with the leaks of the system's own training set."""
    test = [Pair.of(row.source, row.reference) for row in score.predictions()]
    leaks = audit_leaks([], train, test, {})["in_training"]
    audit = (score.audit or {}) | {"in_training": leaks}
    return score.model_copy(update={"audit": audit, "repeats_training_target": None})


def keep(
    score: Score,
    folder: PreparedFolder,
    out: Path,
    name: str,
    seed: int,
    trained_on: Path | None,
    columns: Columns,
) -> Result:
    """Write the score as a run of the system `name`, in the sweep's folder `out`."""
    if score.subset != "test":
        raise InputError(f"a report holds scores on test, not on {score.subset}")
    if seed < 0:
        raise InputError(f"--seed must be 0 or more, not {seed}")
    manifest = folder.manifest
    given: Flags = {}
    hashes = {}
    if "target_format" in manifest.options:
        given["target_format"] = manifest.target_format
    if trained_on:
        train = read_pairs(trained_on, columns=columns).pairs
        score = _audited(score, train)
        hashes["train"] = hash_pairs(train)
        given["train"] = f"{trained_on.name} #{hashes['train'][:12]}"
    data = DataSpec(
        name=manifest.benchmark or str(manifest.options["train"]),
        benchmark=manifest.benchmark,
        augment=manifest.augment,
        options=given,
    )
    spec = RunSpec(
        data=data, model=Model(name=name), method=Method(name=EXTERNAL), seed=seed, given=given
    )
    slug = re.sub(r"\W+", "-", f"{data.name}-{name}")[:80]
    place = out / "runs" / f"{slug}-{digest([name, data.key, manifest.files])}" / f"seed{seed}"
    if (place / RESULT).exists():
        raise InputError(f"{place} already holds a score; give another --seed, or remove it")
    record = Record(
        scorers=Fingerprints().scorers(),
        private_outputs=f"outputs/{digest(place.resolve())}" if data.is_private else None,
    )
    result = new_result(place, spec, folder, record, score)
    result = result.model_copy(update={"data_hashes": result.data_hashes | hashes})
    write_result(result)
    return result
