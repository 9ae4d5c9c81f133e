"""Each stage runs again only for what it reads, and all that it has to say reaches the result."""

import random
import re
from dataclasses import replace

import pytest

import met_lab
from data_prep.base import storage
from data_prep.benchmarks import BENCHMARKS
from data_prep.preparation import prepare as preparing
from met_lab.execution import overview, pipeline, programs, reusing
from met_lab.execution.checking import Check
from met_lab.execution.stages import prepare
from met_lab.execution.worker import Worker
from met_lab.experiment.changes import changes_between
from met_lab.experiment.formats import PromisedKeys
from met_lab.experiment.spec import RunSpec
from met_lab.reporting.differences import difference
from met_lab.reporting.rows import sections_of
from tests.helpers import ROOT, SAMPLES, files_in, planned

STAGES = ["prepare", "train", "decode", "score"]
FILES = {name: SAMPLES / f"{name}.tsv" for name in ("train", "valid", "test")}
# An option, the field of the spec that it changes, the first stage that reads it, and its values.
CHANGES = [
    ("train_size", "data", "prepare", [40, 50, 60]),
    ("augment", "data", "prepare", ["concat", "oversample"]),
    ("lexicon_rule", "data", "prepare", ["alignment"]),
    ("model", "model", "train", ["transformer", "lstm_copy", "embedding_attention"]),
    ("method", "method", "train", ["met", "maml", "consistency"]),
    ("size", "size", "train", ["paper"]),
    ("--lr", "hyperparameters", "train", [0.125, 0.25]),
    ("--weight-decay", "hyperparameters", "train", [0.375, 0.625]),
    ("--beam", "decoding", "decode", [7, 9]),
    ("--max-len-b", "decoding", "decode", [77, 99]),
    ("decoder", "decoding", "decode", ["balanced"]),
]
TITLES = {"lstm_copy": "Copying", "embedding_attention": "Embedding attention"}


@pytest.fixture
def stages_run(lab, monkeypatch):
    """The list of the stages that have run. The data is prepared for real, in this process."""
    ran = []
    call, score = Worker.call, pipeline.score

    def preparing_here(run, _):
        ran.append("prepare")
        preparing.prepare(run.prepare, run.data_folder)

    def calling(worker, command, *arguments, **options):
        ran.append({"fairseq-train": "train", "fairseq-generate": "decode"}[command[0]])
        call(worker, command, *arguments, **options)

    def scoring(*arguments):
        ran.append("score")
        return score(*arguments)

    monkeypatch.setattr(prepare, "_call", preparing_here)
    monkeypatch.setattr(Worker, "call", calling)
    monkeypatch.setattr(pipeline, "score", scoring)
    return ran


@pytest.mark.parametrize("seed", [1, 2])
def test_a_changed_field_is_named_and_only_the_stages_from_there_run_again(
    stages_run, tmp_path, seed
):
    rng = random.Random(seed)
    asked = {"model": "lstm", "--max-update": 3, **FILES}

    def run():
        stages_run.clear()
        flags = {name: value for name, value in asked.items() if name.startswith("--")}
        options = {name: value for name, value in asked.items() if name not in flags}
        (result,) = met_lab.run(out=tmp_path / "walk", flags=flags, **options)
        return result

    before = run()
    for option, field, first_stage, values in rng.sample(CHANGES, len(CHANGES)):
        asked[option] = value = rng.choice(values)
        after = run()
        assert list(dict.fromkeys(stages_run)) == STAGES[STAGES.index(first_stage) :], option
        assert getattr(after.spec, field) != getattr(before.spec, field)

        (section,) = sections_of([before, after], [], None)
        old, new = sorted(section.rows, key=lambda row: row.first is after)
        found = difference(new, old)
        assert option.replace("_", " ") in [
            name.replace("_", " ") for name in (*found.under_test, *(c.name for c in found.others))
        ]
        text = str(met_lab.report(before, after, against=old.name))
        assert TITLES.get(value, str(value)).lower() in text.lower(), option
        before = after
    run()
    assert stages_run == []


def test_an_augmenters_option_that_is_turned_off_makes_another_row():
    asked = {"model": "lstm", "augment": "spans", **FILES}
    (usual,) = planned(**asked)
    (unchecked,) = planned(set={"spans.checked": False}, **asked)
    assert usual.data_folder != unchecked.data_folder and usual.folder != unchecked.folder
    assert list(map(str, changes_between(unchecked.spec, usual.spec))) == [
        "spans.checked off vs unset"
    ]
    both = planned(set={"spans.checked": [None, False]}, **asked)
    assert [run.name for run in both] == ["LSTM + spans", "LSTM + spans (spans.checked off)"]


def test_another_training_file_is_named_although_each_seed_has_its_own_subset(stages_run, tmp_path):
    shorter = tmp_path / "train.tsv"
    shorter.write_text("".join(FILES["train"].read_text().splitlines(keepends=True)[:-1]))
    asked = {"model": "lstm", "train_size": 40, "flags": "--max-update 3", "out": tmp_path / "o"}
    met_lab.run(**asked, **FILES)
    met_lab.run(**asked, **FILES | {"train": shorter}, method="met")
    assert "training pairs" in met_lab.report(tmp_path / "o").rows[1]["also_differs"]


def test_reuse_and_reports_notice_an_edit_of_what_an_augmenter_reads(lab, tmp_path):
    def stored_for_reuse():
        return len(reusing._other_results(planned(out=lab.out, model="lstm", **FILES)))

    word, plugin = tmp_path / "word.txt", tmp_path / "mine.py"
    plugin.write_text(
        "import met_lab\n"
        f"met_lab.augmenter('mine')(lambda pairs, rng: [(open({str(word)!r}).read(), 'X')])"
    )
    word.write_text("first")
    lab.run("--augment mine --plugin", plugin)
    assert stored_for_reuse() == 1
    word.write_text("second")
    assert stored_for_reuse() == 0
    lab.run("--augment mine --method met --plugin", plugin)
    assert "files of the augmenter" in met_lab.report(lab.out).rows[1]["also_differs"]


def test_the_changes_cover_every_field_of_a_spec():
    # A seed makes another run of the same row, and the rest only say where the values came from.
    others = {"seed", "preset", "tuning", "given", "by_rules"}
    assert {field for _, field, *_ in CHANGES} | others == RunSpec.model_fields.keys()


def test_an_edited_decoder_decodes_again_without_training(stages_run, lab, tmp_path):
    for banned in ("A", "B"):
        (tmp_path / "rule.py").write_text(
            "from data_prep.base.decoders import DECODERS\n"
            f"DECODERS.add('mine', lambda _: lambda *_: [{banned!r}], __name__)"
        )
        stages_run.clear()
        lab.run("--decoder mine --plugin", tmp_path / "rule.py")
    assert set(stages_run) == {"decode", "score"}


def test_notices_of_every_stage_reach_the_result(stages_run, tmp_path, monkeypatch):
    notify = "from data_prep.base.notices import *; notify(Notice({}, 'detail', {}))"
    monkeypatch.setenv("TRAIN", notify.format("'of_training'", "'a'"))
    is_last = "'cut' if 'checkpoint_last.pt' in ' '.join(sys.argv) else 'b'"
    monkeypatch.setenv("GENERATE", notify.format("'of_decoding'", is_last))
    (tmp_path / "dev.tsv").write_text("".join(FILES["valid"].read_text().splitlines(True)[:4]))
    files = FILES | {"valid": tmp_path / "dev.tsv"}
    (result,) = met_lab.run(model="lstm", flags="--max-update 3", out=tmp_path / "a", **files)
    kinds = [notice.kind for notice in result.notices]
    assert kinds == ["small_dev_set", "of_training", "low_dev_score", "of_decoding", "of_decoding"]
    assert result.warnings[-2:] == ["b", "with the last update, cut"]


def test_a_sweep_holds_no_text_of_a_private_test_set(stages_run, tmp_path, monkeypatch):
    monkeypatch.setitem(BENCHMARKS, "toy", replace(BENCHMARKS["toy"], has_a_private_test_set=True))
    out = tmp_path / "private"
    (result,) = met_lab.run("toy", model="lstm", flags="--max-update 3", out=out)
    (answers := tmp_path / "answers.txt").write_text("A\n" * result.total)
    met_lab.score(answers, data="toy", plain=True, out=out, name="other")
    handed_over = b"".join(files_in(out).values()).decode(errors="replace")
    examples = result.predictions()
    assert len(examples) == result.total and result.outputs_folder.is_relative_to(
        storage.cache_folder()
    )
    assert not any(each.source in handed_over or each.reference in handed_over for each in examples)
    assert result.edits == []
    assert met_lab.export(result, out=tmp_path / "model").is_dir()


def test_the_time_of_a_plan_counts_each_training_once_and_shares_the_jobs():
    runs = planned("toy", model="lstm", seeds=3, flags="--max-update 600 --beam 1,2")
    checks = {run.folder.parent: Check(seconds_per_update=0.5) for run in runs}
    assert "about 15 minutes" in overview.time_line(runs, checks, jobs=1)
    assert "about 10 minutes" in overview.time_line(runs, checks, jobs=2)


def test_the_plan_gives_the_published_score_to_aim_for(tmp_path):
    script = met_lab.script("scan/mcd2", model="lstm", method="met", seeds=2, out=tmp_path)
    assert "# LSTM + MET  2 runs of 1,500 updates; published at paper size: 38.7 ± 2.3" in script


def test_without_fairseq_a_run_says_so_and_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(programs, "find_spec", lambda name: None)
    with pytest.raises(met_lab.InputError, match="needs fairseq"):
        met_lab.run("toy", model="lstm", out=tmp_path)
    assert not list(tmp_path.iterdir())


def source_lines(*packages):
    for path in (path for package in packages for path in sorted((ROOT / package).rglob("*.py"))):
        yield from ((path.name, line) for line in path.read_text().splitlines())


def test_few_mappings_are_untyped_and_no_alias_hides_one():
    untyped = re.compile(r"([Dd]ict|Mapping)\[str, Any\]")
    lines = [line for _, line in source_lines("met_lab", "data_prep") if untyped.search(line)]
    assert len(lines) <= 25, lines
    assert not [line for line in lines if re.match(r"(type )?\w+(: TypeAlias)? = |class ", line)]


def test_only_the_module_of_formats_reads_the_promised_keys():
    keys = "|".join(PromisedKeys.model_fields)
    reads_one = re.compile(rf"\b(result|first|ours|theirs)\.({keys})\b(?!\.)|\.setting\b")
    found = [(name, line) for name, line in source_lines("met_lab") if reads_one.search(line)]
    assert {name for name, _ in found} <= {"formats.py"}, found
