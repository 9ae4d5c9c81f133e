"""The table for a paper, and its caption."""

import re

import pytest

import met_lab
from met_lab import InputError
from tests.met_lab.stored_runs import write_runs

LEAKY = {"test_rows": 100, "in_training": 12, "in_unaugmented_training": 0}


def grid(*folders, **options):
    text = met_lab.report(*folders, **options).render("md")
    return [line for line in text.splitlines() if line.startswith("| ")]


def caption(folder, **options):
    latex = met_lab.report(folder, paper=True, **options).render("latex")
    return re.search(r"\\caption\{(.*)\}", latex)[1]


@pytest.fixture
def two_data_sets(tmp_path):
    for data, gain in {"scan/mcd1": 0.1, "scan/mcd2": 20}.items():
        on = {"data": data, "named": {"benchmark": data}}
        write_runs(tmp_path, [10, 12, 14], **on)
        write_runs(tmp_path, [9 + gain, 12 + gain, 15 + gain], "met", **on)
    return tmp_path


@pytest.mark.parametrize("names", [("LSTM + MET", "LSTM"), ("lstm met", "lstm baseline")])
def test_labels_rename_and_order_by_plain_names_or_the_last_releases(two_data_sets, names):
    labels = {names[0]: "+ MET", names[1]: "Plain", "scan/mcd2": "MCD2"}
    assert grid(two_data_sets, labels=labels) == [
        "| System | MCD2 | SCAN (MCD1) |",
        "| + MET | **32.0** ± 3.0† | **12.1** ± 3.0 |",
        "| Plain | 12.0 ± 2.0 | 12.0 ± 2.0 |",
    ]


def test_one_file_of_labels_serves_a_whole_paper(two_data_sets, capsys):
    labels = {"LSTM": "Plain", "T5 + spans": "T5", "cogs": "C"}
    assert grid(two_data_sets, labels=labels)[1].startswith("| Plain |")
    assert "no row here is called 'T5 + spans'" in capsys.readouterr().err
    with pytest.raises(InputError, match="unknown row or data 'LSTM \\+ MTE'"):
        grid(two_data_sets, labels=labels | {"LSTM + MTE": "MET"})


def test_bad_labels_are_refused(two_data_sets):
    with pytest.raises(InputError, match="unknown row or data 'lstm mte'; choose from LSTM, "):
        met_lab.report(two_data_sets, labels={"lstm mte": "MET"})
    with pytest.raises(InputError, match="two rows would fill the cell"):
        met_lab.report(two_data_sets, labels={"LSTM + MET": "A", "LSTM": "A"})


def test_the_last_score_and_the_average_are_asked_for(two_data_sets):
    write_runs(two_data_sets, [40, 41, 45], "maml", data="scan/mcd2")
    assert grid(two_data_sets, last=True, average=True) == [
        "| System | SCAN (MCD1) | SCAN (MCD2) | Average |",
        "| LSTM | 12.0 ± 2.0 (12.0) | 12.0 ± 2.0 (12.0) | 12.0 |",
        "| LSTM + MET | **12.1** ± 3.0 (12.1) | 32.0 ± 3.0† (32.0) | **22.1** |",
        "| LSTM + MAML |  | **42.0** ± 2.6† (42.0) |  |",
    ]


def test_a_row_that_is_alone_in_its_track_is_not_bold(tmp_path):
    write_runs(tmp_path, [50, 52, 54])
    write_runs(tmp_path, [9, 12, 15], named={"augment": "spans"}, audit=LEAKY)
    assert grid(tmp_path, paper=True)[1:] == [
        "| *Strict track* |  |",
        "| LSTM | **52.0** ± 2.0 |",
        "| *Recombining track* |  |",
        "| LSTM + spans | 12.0 ± 3.0† |",
    ]


@pytest.mark.parametrize(
    ("ours", "theirs"), [([90, 90], [30, 30]), ([90, 90.1], [30, 30]), ([90], [30, 31, 32])]
)
def test_too_few_seeds_earn_no_dagger(tmp_path, ours, theirs):
    write_runs(tmp_path, theirs)
    write_runs(tmp_path, ours, "met")
    assert "†" not in met_lab.report(tmp_path, paper=True).render("md")


@pytest.fixture
def troubled(tmp_path):
    """Each of six rows leaks, lost a seed, has a warning and trains longer than the baseline."""
    write_runs(tmp_path, [10, 12, 14])
    for augment in ("geca", "grammar", "oversample", "modifiers", "prim2primx", "spans"):
        flags = {"--max-update": 900, "--save-interval-updates": 180}
        changes = {"audit": LEAKY, "warnings": ["9 outputs were cut"]}
        cell = write_runs(
            tmp_path, [20, 23, 25], flags=flags, named={"augment": augment}, **changes
        )
        (cell / "seed4").mkdir()
        (cell / "seed4/failure.txt").write_text("out of memory")
    return tmp_path


def test_a_caption_says_each_kind_of_notice_in_one_short_sentence(troubled):
    leaks, failures, others = caption(troubled).split(". ")[-3:]
    assert leaks.startswith(r"Training holds 12\% of the test inputs for LSTM + ")
    assert leaks.endswith("2 other rows")
    assert failures.startswith("6 runs of LSTM + ")
    assert others.endswith("also differs in training length and checkpoint interval.")
    assert "were cut" not in caption(troubled)


def test_notes_can_be_full_or_go_to_the_terminal(troubled, capsys):
    assert "9 outputs were cut" in caption(troubled, notes="full")
    assert not capsys.readouterr().err
    assert "test inputs" not in caption(troubled, notes="none")
    assert "12% of the test inputs" in capsys.readouterr().err
    with pytest.raises(InputError, match="unknown kind of notes 'some'"):
        caption(troubled, notes="some")


def test_one_other_difference_is_given_with_its_values(tmp_path):
    write_runs(tmp_path, [10, 12, 14], flags={"--batch-size": 32})
    write_runs(tmp_path, [20, 23, 25], "met", flags={"--batch-size": 64})
    assert caption(tmp_path).endswith("differs in batch size (64 against 32).")


def test_it_takes_a_caption_and_a_label(two_data_sets):
    latex = met_lab.report(two_data_sets, caption="In %", latex_label="tab:main").render("latex")
    assert re.search(
        r"\\caption\{In \\%\. Scores are .* with LSTM\. .*\}\\label\{tab:main\}", latex
    )
    with pytest.raises(InputError, match="--latex-label may hold"):
        met_lab.report(two_data_sets, latex_label=r"a}\input{b")
