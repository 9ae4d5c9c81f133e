"""What makes a run another run, and what does not."""

import json
import shutil
import sys

import pytest

import met_lab
from data_prep.base import hub
from data_prep.base.errors import InputError
from data_prep.base.plugins import OUR_PACKAGES
from data_prep.base.storage import hash_file
from met_lab.experiment import identity
from tests.helpers import FORMAT_1, ROOT, SAMPLES, planned

IDEAS = """
import sys
sys.path.append("HERE/fairseq")
import met_lab
import shared_loss
from mine import register_criterion

SHARE = float(open("HERE/weights.txt").read()) / 2

def helper(pairs):
    return pairs[: int(SHARE * len(pairs))]

@met_lab.augmenter("half")
def half(pairs, rng):
    "Some pairs again."
    return helper(pairs)

@met_lab.metric("short")
def short(output, reference):
    return len(output) < 3

@register_criterion("focal", dataclass=None)
class Focal:
    gamma = 2

    def loss(self):
        import late

met_lab.method("focal", {"--criterion": "focal"})
"""


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def test_options_flags_and_files_change_the_folder(tmp_path):
    train = shutil.copy(SAMPLES / "train.tsv", tmp_path / "train.tsv")
    model = shutil.copy(FORMAT_1 / "met_lstm.pt", tmp_path / "model.pt")
    own = {"train": train, "test": SAMPLES / "test.tsv", "model": "lstm"}
    changes = [
        {},
        {"flags": "--lr 1"},
        {"flags": "--beam 2"},
        {"method": "met"},
        {"dev_fraction": 0.5},
    ]
    assert len({planned(**own | change)[0].folder for change in changes * 2}) == len(changes)
    own["flags"] = {"--finetune-from-model": model, "--log-file": tmp_path / "log"}
    for path, matters in ((train, True), (model, True), (tmp_path / "log", False)):
        (before,) = planned(**own)
        with path.open("a") as file:
            file.write("a\tA\n")
        assert (planned(**own)[0].folder != before.folder) == matters
        if matters:
            with pytest.raises(InputError, match="an input file changed"):
                before.check_unchanged()


@pytest.mark.parametrize(
    ("file", "added", "effect"),
    [
        ("met_torch/losses.py", "EDITED = 1", "trains"),
        ("met_plugin/models/__init__.py", "EDITED = 1", "trains"),
        ("data_prep/sampling/neighbours.py", "EDITED = 1", "trains"),
        ("data_prep/augmenters/concat.py", "EDITED = 1", "prepares"),
        ("data_prep/readers/word_tables.py", "EDITED = 1", "prepares"),
        ("met_lab/scoring/analysis.py", "EDITED = 1", "scores"),
        ("met_torch/losses.py", "'A docstring.'\n\n# A comment.", None),
        ("met_lab/reporting/tables.py", "EDITED = 1", None),
        ("data_prep/preparation/summary.py", "EDITED = 1", None),
    ],
)
def test_an_edit_of_our_code(tmp_path, monkeypatch, file, added, effect):
    for package in OUR_PACKAGES:
        shutil.copytree(ROOT / package, tmp_path / package)
    monkeypatch.setattr(identity, "user_dir", lambda: tmp_path / "met_plugin")
    (before,) = planned("toy", model="lstm")
    (tmp_path / file).write_text((ROOT / file).read_text() + added)
    (after,) = planned("toy", model="lstm")
    assert (after.data_folder != before.data_folder) == (effect == "prepares")
    assert (after.folder != before.folder) == (effect == "trains")
    if effect != "prepares":
        assert (after.scorers != before.scorers) == (effect == "scores")


def test_packages_installed_beside_ours_are_not_read(tmp_path, monkeypatch):
    (before,) = planned("toy", model="lstm")
    for package in OUR_PACKAGES:
        shutil.copytree(ROOT / package, tmp_path / package)
    for other in ("torch", "numpy", "sacrebleu"):
        (tmp_path / f"{other}.py").write_text("this is no Python")
    monkeypatch.setattr(identity, "user_dir", lambda: tmp_path / "met_plugin")
    (after,) = planned("toy", model="lstm")
    assert (after.folder, after.scorers) == (before.folder, before.scorers)


@pytest.mark.parametrize(
    ("file", "old", "new", "matters"),
    [
        ("ideas.py", "gamma = 2", "gamma = 3", True),
        ("ideas.py", "Some pairs", "Half the pairs", False),
        ("mine.py", "kind: kind", "k: k", True),
        ("fairseq/shared_loss.py", "1", "-1", True),
        ("fairseq/late.py", "1", "-1", True),
        ("weights.txt", "1", "2", True),
    ],
)
def test_an_edit_of_a_plugin_or_of_what_it_uses(tmp_path, file, old, new, matters):
    files = {
        "ideas.py": IDEAS.replace("HERE", str(tmp_path)),
        "mine.py": "def register_criterion(name, dataclass):\n    return lambda kind: kind",
        "fairseq/shared_loss.py": "SIGN = 1",
        "fairseq/late.py": "SIGN = 1",
        "weights.txt": "1",
    }
    (tmp_path / "fairseq").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)

    def state():
        grid = {"augment": ["none", "half"], "method": ["baseline", "focal"]}
        plain, focal, half, _ = planned("toy", model="lstm", plugin=tmp_path / "ideas.py", **grid)
        assert plain.folder == without
        return focal.folder, half.data_folder, plain.scorers["short"]

    without = planned("toy", model="lstm")[0].folder
    before = state()
    edit(tmp_path / file, old, new)
    assert [a != b for a, b in zip(before, state(), strict=True)] == [matters] * 3
    for module in ("mine", "shared_loss"):
        del sys.modules[module]


def test_a_run_trains_again_only_if_its_prepared_data_differs(lab):
    lab.run()
    (manifest,) = lab.out.glob("data/*/manifest.json")
    assert "0 to do, 1 finished" in lab.run()[1]
    facts = json.loads(manifest.read_text())
    (manifest.parent / "lexicon.tsv").write_text("")
    facts["files"]["lexicon.tsv"] = hash_file(manifest.parent / "lexicon.tsv")
    manifest.write_text(json.dumps(facts))
    assert "1 to do, 0 finished" in lab.run()[1]
    earlier, now = lab.out.glob("runs/*/seed1/checkpoints/checkpoint_best.pt")
    assert not earlier.samefile(now)
    assert len(list(lab.out.glob("runs/earlier-*/seed1/checkpoints"))) == 1
    assert [row["n"] for row in met_lab.report(lab.out).rows] == [1, 1]


def test_a_sweep_keeps_the_revision_of_a_hub_model_that_it_first_saw(lab, monkeypatch, tmp_path):
    def config(name):
        path = tmp_path / (name.partition("@")[2] or newest) / "config.json"
        path.parent.mkdir(exist_ok=True)
        path.write_text('{"is_encoder_decoder": true}')
        return path

    monkeypatch.setattr(hub, "download_config", config)
    for newest, seeds in (("first", 1), ("edited", 2)):  # noqa: B007
        assert "1 to do" in lab.run("--model pretrained --pretrained some/model --seeds", seeds)[1]
    assert [result["inputs"]["revision"] for result in lab.results()] == ["first"] * 2
    logs = [log.read_text() for log in lab.out.glob("runs/*/seed*/train.log")]
    assert ["--pretrained some/model@first " in log for log in logs] == [True, True]
    assert "1 to do" in lab.run("--model pretrained --pretrained some/model@edited")[1]


def test_a_renamed_file_in_a_models_folder_makes_another_run(tmp_path):
    (tmp_path / "config.json").write_text('{"is_encoder_decoder": true}')
    (tmp_path / "model.bin").write_text("weights")
    (before,) = planned("toy", model="pretrained", pretrained=tmp_path)
    (tmp_path / "model.bin").rename(tmp_path / "model.old")
    assert planned("toy", model="pretrained", pretrained=tmp_path)[0].folder != before.folder


def test_a_file_that_a_plugin_opens_as_it_trains_counts(lab, tmp_path, monkeypatch):
    (weights := tmp_path / "weights.txt").write_text("1")
    (unrelated := tmp_path / "unrelated.txt").write_text("1")
    (plugin := tmp_path / "idea.py").write_text(
        "import met_lab\n"
        "met_lab.method('weighted', {'--criterion': 'weighted'})\n"
        "def loss():\n"
        "    register_criterion = print\n"
        "    register_criterion('weighted')\n"
        f"    return open({str(weights)!r}).read()\n"
    )
    load = "from data_prep.base.plugins import load_plugins; load_plugins()"
    train = f"{load}; sys.modules['_plugin_idea'].loss(); open({str(unrelated)!r})"
    monkeypatch.setenv("TRAIN", train)
    for path, to_do in ((weights, 1), (unrelated, 0), (weights, 1)):
        path.write_text(path.read_text() + "1")
        assert f"{to_do} to do" in lab.run("--method weighted --plugin", plugin)[1]
    assert [row["n"] for row in met_lab.report(lab.out).rows] == [1, 1]
    assert len(list(lab.out.glob("models/*/seed1/checkpoints"))) == 2


def test_a_cut_result_is_made_again_without_training(lab, monkeypatch):
    lab.run()
    first = lab.results()[0]
    lab.file("result.json").write_text(lab.file("result.json").read_text()[:99])
    monkeypatch.setenv("TRAIN", "sys.exit('it trains')")
    assert lab.run()[0] == 0
    assert lab.results()[0] | {"time": None} == first | {"time": None}


def test_a_new_scorer_scores_the_kept_outputs_without_training(lab, tmp_path, monkeypatch):
    lab.run()
    first = lab.results()[0]
    for command in ("TRAIN", "GENERATE"):
        monkeypatch.setenv(command, "sys.exit('it ran again')")
    for share in (0.25, 0.5):
        text = f"import met_lab\nmet_lab.metric('fixed')(lambda output, reference: {share})"
        (tmp_path / "scorer.py").write_text(text)
        assert (
            "0 to do, 0 finished before, 1 to score"
            in lab.run("--plugin", tmp_path / "scorer.py")[1]
        )
        (result,) = lab.results()
        assert result["metrics"] == {"fixed": 100 * share}
    assert result | {"metrics": {}, "scorers": {}} == first | {"scorers": {}}


def test_a_run_of_format_1_is_never_taken_in_silence_but_can_be_reused(lab, monkeypatch):
    stored = json.loads((FORMAT_1 / "run/result.json").read_text())
    # Since then, the preset has changed in three flags.
    (rules := lab.out / "rules.yaml").write_text(
        "- train: {--dropout: null, --batch-size-valid: null}"
    )
    flags = "--max-update 200 --batch-size 16 --save-interval-updates 10"
    old = shutil.copytree(FORMAT_1 / "run", lab.out / "runs/of-format-1/seed1")
    monkeypatch.setenv("TRAIN", "sys.exit('it trains')")
    status, output = lab.run("--hyperparameters", rules, flags=flags)
    assert (status, "1 of the runs have run before with other code" in output) == (1, True)
    assert lab.run("--reuse --hyperparameters", rules, flags=flags)[0] == 0
    assert json.loads((old / "result.json").read_text()) == stored

    (scorer := lab.out / "scorer.py").write_text(
        "import met_lab\nmet_lab.metric('one')(lambda *_: 1)"
    )
    lab.run("--reuse --plugin", scorer, "--hyperparameters", rules, flags=flags)
    migrated = json.loads((old / "result.json").read_text())
    assert migrated["metrics"] == {"one": 100}
    assert {key: migrated[key] for key in stored} == stored | {"format_version": 4}


def test_reuse_never_takes_a_run_whose_file_has_changed(lab, tmp_path):
    for text in ("old", "new"):
        (tmp_path / "model.pt").write_text(text)
        assert (
            "1 to do" in lab.run("--reuse", flags=f"--finetune-from-model '{tmp_path}/model.pt'")[1]
        )
