"""A metric other than exact match picks the checkpoint and heads the table."""

import random
import shutil

import pytest

import met_lab
import met_plugin
from tests.helpers import SAMPLES, planned, run

pytestmark = [pytest.mark.end_to_end, pytest.mark.usefixtures("warm")]


def test_recogs_is_judged_by_its_own_metric():
    (run,) = planned("recogs/v2", model="lstm")
    assert "--best-checkpoint-metric semantic_match" in " ".join(run.train_command())


def test_arbitrary_variables_do_not_count(tmp_path):
    rng, files = random.Random(0), {}
    for subset, numbers in (("train", (1, 2)), ("valid", (3, 4)), ("test", (5, 6))):
        lines = ["source\ttarget"]
        for noun, verb in (rng.sample("abcd", 2) for _ in range(40)):
            x, e = numbers
            lines.append(f"{noun} {verb}\t{noun} ( {x} ) AND {verb} ( {e} , {x} )")
        files[subset] = tmp_path / f"{subset}.tsv"
        files[subset].write_text("\n".join(lines))
    flags = "--max-update 120 --dropout 0.1 --lr 0.01 --hidden-dim 32 --max-len-b 14"
    (result,) = met_lab.run(
        model="lstm", metric="semantic_match", flags=flags, out=tmp_path, **files
    )
    on_dev = result.curves["dev_semantic_match"]
    assert result.exact_match == result.dev_exact_match == 0
    assert on_dev[result.chosen_update] == max(on_dev.values()) > 90 > on_dev[min(on_dev)]
    (row,) = (report := met_lab.report(result)).rows
    assert (row["metric"], row["mean"]) == ("semantic_match", result.score)
    assert min(result.score, row["last_mean"], result.by["length"]["11-20"].exact_match) > 90
    assert str(report).startswith("train.tsv: semantic match")
    (folder,) = tmp_path.glob("data/*/")
    decoded = met_lab.score(result.folder / "generate-valid.txt", data=folder, subset="valid")
    assert decoded.score == pytest.approx(on_dev[result.chosen_update], abs=1e-3)


def test_a_plugins_metric_picks_the_checkpoint_and_the_sweep_can_be_repeated(tmp_path):
    (plugin := tmp_path / "idea.py").write_text(
        "import met_lab\n"
        "@met_lab.metric('brevity')\n"
        "def brevity(output, reference):\n"
        "    return 1 / (1 + len(output))\n"
    )
    files = {name: SAMPLES / f"{name}.tsv" for name in ("train", "valid", "test")}
    options = {"model": "lstm", "metric": "brevity", "flags": "--max-update 10 --max-len-b 9"}
    (result,) = met_lab.run(plugin=plugin, out=tmp_path / "first", threads=1, **options, **files)
    on_dev = result.curves["dev_brevity"]
    assert on_dev[result.chosen_update] == max(on_dev.values()) > min(on_dev.values())
    plugin.unlink()
    (script,) = tmp_path.glob("first/repeat/*/run.sh")
    run(script, "--threads 1 --out", tmp_path / "again")
    assert met_lab.report(tmp_path / "again").rows[0]["mean"] == result.score

    exported = met_lab.export(result, out=tmp_path / "model")
    examples = result.predictions()[:5]
    shutil.rmtree(tmp_path / "first")
    outputs = met_plugin.load(exported).predict([example.source for example in examples])
    assert outputs == [example.output for example in examples]


def test_consistency_picks_a_checkpoint_with_no_test_data(tmp_path):
    options = {"model": "lstm", "method": "consistency", "flags": "--max-update 20 --max-len-b 4"}
    (result,) = met_lab.run("toy", select_by="consistency", out=tmp_path, **options)
    on_dev = result.curves["dev_consistency"]
    assert 50 < min(on_dev.values()) < max(on_dev.values()) == on_dev[result.chosen_update] < 100
    assert (result.total, result.conditions["select"]) == (400, "most-consistent")
    (folder,) = tmp_path.glob("data/*/")
    dev = set(met_lab.inputs(folder, subset="valid"))
    assert dev.isdisjoint(met_lab.inputs(folder) + met_lab.inputs(folder, subset="train"))
