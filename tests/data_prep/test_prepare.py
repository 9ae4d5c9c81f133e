import errno
import json
import os
import shutil
import signal
import subprocess
import time

import pytest

from data_prep.base.errors import InputError
from data_prep.preparation import folder, prepare
from data_prep.preparation.checks import notices
from data_prep.preparation.options import PrepareOptions
from data_prep.preparation.pipeline import build_dataset
from tests.helpers import OWN_DATA, SAMPLES, TINY, environment, files_in, refusal, run, words

pytestmark = pytest.mark.usefixtures("warm")


def own(tmp_path=None, train=None, test="q\tQ\nr\tR\n", **options):
    if train is None:
        return PrepareOptions(train=SAMPLES / "train.tsv", test=SAMPLES / "test.tsv", **options)
    (tmp_path / "train.tsv").write_text(train)
    (tmp_path / "test.tsv").write_text(test)
    return PrepareOptions(train=tmp_path / "train.tsv", test=tmp_path / "test.tsv", **options)


def test_the_same_seed_gives_the_same_bytes(tmp_path):
    for name, program, hash_seed in (("a", "met prepare", "1"), ("b", "python -m data_prep", "2")):
        flags = "--augment prim2primx+artificial --variants 3 --copies 2 --out", tmp_path / name
        done = run(program, *OWN_DATA, *flags, env=environment(PYTHONHASHSEED=hash_seed))
    assert files_in(tmp_path / "a") == files_in(tmp_path / "b")
    for told in (
        "77 before augmentation",
        "(hop, quickly)",
        "left -> LEFT",
        "augmented ",
        "negative ",
    ):
        assert told in done.stdout
    assert "hop" not in (tmp_path / "a/dict.src.txt").read_text()
    first, second = (build_dataset(own(augment="prim2primx", seed=seed)) for seed in (1, 2))
    assert first.subsets["train"] != second.subsets["train"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("scan/jmup", "unknown benchmark 'scan/jmup'; choose from cogs"),
        ("", "name a benchmark"),
        ("toy --augment gecko", "unknown augmenter 'gecko'"),
        ("toy --variants 3", "--variants needs --augment"),
        ("toy --augment prim2primx --primitives walk", "'walk', which the lexicon does not hold"),
        ("toy --dev-fraction 1", "--dev-fraction should be less than or equal to 0.9"),
        ("toy --augment artificial --copies 20000", "8,800,000 pairs, above the limit"),
        ("toy --test /dev/null", "--test is for your own data"),
        ("toy --augment concat --set concat.copy=2", "unknown option of concat 'copy'"),
        ("toy --augment concat --set concat.copies=x", "--set concat.copies should be a valid int"),
        ("toy --set concat.copies=2", "--set concat.copies needs --augment concat"),
        ("toy --set copies=2", "--set takes NAME.OPTION=VALUE"),
        ("--train none.tsv --test none.tsv", "none.tsv: No such file"),
        ("toy --out a:b", "colon"),
    ],
)
def test_bad_options_get_one_line_and_leave_nothing(tmp_path, arguments, cause):
    assert cause in refusal("prepare --out out", arguments, cwd=tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_only_our_own_folder_is_replaced_and_only_by_force(tmp_path):
    (tmp_path / "manifest.json").write_text("{}")
    assert "will not be overwritten" in refusal("prepare toy --force --out", tmp_path)
    ours = shutil.copytree(TINY, tmp_path / "ours")
    assert "add --force" in refusal("prepare toy --out", ours)
    (ours / "notes.txt").touch()
    assert "holds notes.txt" in refusal("prepare toy --force --out", ours)
    (ours / "notes.txt").unlink()
    assert files_in(ours) == files_in(TINY)
    run("met prepare toy --force --out", ours)
    assert folder.PreparedFolder(ours).manifest["counts"]["train"] == 440
    assert sorted(path.name for path in tmp_path.iterdir()) == ["manifest.json", "ours"]


def test_a_full_disk_keeps_the_old_folder(tmp_path, monkeypatch):
    def fill_the_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    out = shutil.copytree(TINY, tmp_path / "out")
    monkeypatch.setattr(prepare, "binarize", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        prepare.prepare(own(), out, force=True)
    assert (list(tmp_path.iterdir()), files_in(out)) == ([out], files_in(TINY))


def test_a_kill_leaves_no_folder_and_the_next_try_cleans_up(tmp_path):
    command = words("met prepare toy --out", tmp_path / "out")
    process = subprocess.Popen(command, env=environment(), start_new_session=True)
    while process.poll() is None and not list(tmp_path.glob(".out.partial-*/text/test.tgt")):
        time.sleep(0.01)
    os.killpg(process.pid, signal.SIGKILL)
    assert process.wait() == -signal.SIGKILL
    assert not (tmp_path / "out").exists()
    run("met prepare toy --out", tmp_path / "out")
    assert list(tmp_path.iterdir()) == [tmp_path / "out"]


def test_a_newer_folder_is_refused_by_its_version(tmp_path):
    manifest = json.loads((TINY / "manifest.json").read_text()) | {"format_version": 99}
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match="format version 99"):
        folder.PreparedFolder(tmp_path)


def test_own_lexicon_and_classes_replace_ours(tmp_path):
    lexicon, classes = tmp_path / "lexicon.tsv", tmp_path / "classes.tsv"
    lexicon.write_text("walk\tWALK\n")
    classes.write_text("walk\tverb\nrun\tverb\nwalk2\tother\n")
    dataset = build_dataset(own(augment="prim2primx", lexicon=lexicon, classes=classes))
    assert dataset.training.augmentation["prim2primx"].primitives == ["walk"]
    names = [dataset.training.classes[word] for word in ("run", "walk1", "walk2", "left")]
    assert names == ["verb", "verb", "other", "only_left"]
    with pytest.raises(InputError, match="line 3: 'walk2' is in no training source"):
        build_dataset(own(classes=classes))


@pytest.mark.parametrize(
    ("train", "warning"),
    [
        ("a b\tX Y\nb a\tY Z\na\tW V\nb\tU T\n", "the lexicon is empty"),
        ("a\tA A\nb\tB B\nc\tC C\n", "one class holds 3 of 3 words"),
        ("a\tA A\n", "a dev set of 1 picks"),
        ("a b\tA B\n", "no class has two words"),
        ("a\tf(a)\nb a\tg(f(a))\n", "--split-punctuation"),
    ],
)
def test_a_method_that_cannot_work_is_warned_of(tmp_path, train, warning):
    options = own(tmp_path, train, dev_fraction=0.5)
    assert warning in " ".join(each.text for each in notices(options, build_dataset(options)))


@pytest.mark.parametrize(("joined", "warned"), [("", True), ("a then b\tA B\n", False)])
def test_drawing_by_clause_where_there_are_none_is_warned_of(tmp_path, joined, warned):
    by_clause = {"augment": "artificial", "by_augmenter": {"artificial.by_clause": True}}
    dataset = build_dataset(own(tmp_path, f"a\tA\nb\tB\n{joined}", **by_clause))
    assert ("by_clause changes nothing" in str(dataset.training.notices)) == warned


def test_augmenting_nothing_is_refused(tmp_path):
    with pytest.raises(InputError, match="no primitive to change"):
        build_dataset(own(tmp_path, "a b\tX Y\n", augment="prim2primx"))


def test_an_unknown_header_is_not_taken_for_a_pair(tmp_path):
    with pytest.raises(InputError, match="both begin with 'fi', 'sv'"):
        build_dataset(own(tmp_path, "fi\tsv\na\tA\n", "fi\tsv\nb\tB\nc\tC\n"))


def test_each_augmenter_can_be_set_apart():
    values = {"benchmark": "toy", "augment": "prim2primx+concat", "copies": 3, "concat.copies": "1"}
    augmentation = build_dataset(PrepareOptions.of(values)).training.augmentation
    assert [each.settings["copies"] for each in augmentation.values()] == [3, 1]


def test_too_many_fresh_words_are_refused_at_once(tmp_path):
    rows = "".join(f"w{number}\tW{number}\n" for number in range(5_001))
    (tmp_path / "classes").write_text("w1\ta\n")
    options = own(tmp_path, rows, augment="prim2primx", variants=1000, classes=tmp_path / "classes")
    with pytest.raises(InputError, match="above the limit of 5,000,000 fresh words"):
        build_dataset(options)


def test_a_users_training_set_can_stand_in_for_a_benchmarks(tmp_path):
    (tmp_path / "more.tsv").write_bytes("src\ttgt\ngen1 next1\tGEN1 NEXT1\né\tÉ\n".encode("cp1252"))
    options = PrepareOptions(benchmark="toy", train=tmp_path / "more.tsv", encoding="cp1252")
    manifest = prepare.prepare_text(options, tmp_path).manifest
    assert (manifest["counts"]["train"], manifest["counts"]["test"]) == (2, 360)
    assert (manifest["audit"]["in_unaugmented_training"], manifest["audit"]["in_training"]) == (
        0,
        1,
    )


def test_force_keeps_an_edited_table_but_mends_damage(tmp_path):
    data = shutil.copytree(TINY, tmp_path / "data")
    (data / "text/test.src").write_text("cut")
    folder.check_writable(data, force=True)
    (data / "classes.tsv").write_text("walk\tverb\n")
    with pytest.raises(InputError, match=r"classes\.tsv has been edited"):
        folder.check_writable(data, force=True)


def test_a_path_that_fairseq_would_expand_is_refused(tmp_path):
    with pytest.raises(InputError, match="in a path as a variable"):
        prepare.prepare(own(), tmp_path / "${x}")
