import pytest

import met_lab
from data_prep.base.errors import InputError
from data_prep.base.pairs import Pair
from data_prep.benchmarks.scan.forms import FORMATS
from data_prep.benchmarks.scan.grammar import all_commands
from data_prep.formats import UNCONVERTED
from data_prep.preparation.training import check_reversible

MARKED = FORMATS["marked"]


def with_marks(source, output):
    return Pair.of(source, output.replace("|", "")), tuple(output.split())


@pytest.mark.parametrize(
    ("source", "output"),
    [
        ("dax", "DAX |"),
        ("turn opposite left", "L L |"),
        ("turn left twice", "L | L |"),
        ("run around left twice", "L RUN L RUN L RUN L RUN | L RUN L RUN L RUN L RUN |"),
        ("walk thrice and run opposite left", "WALK | WALK | WALK | L L RUN |"),
        ("walk left twice after turn around left", "L L L L | L WALK | L WALK |"),
    ],
)
def test_a_mark_ends_each_repeat(source, output):
    pair, marked = with_marks(source, output)
    assert MARKED.encoded(pair.target, pair.source) == marked


def test_every_command_comes_back():
    check_reversible(all_commands(), "marked", MARKED)


@pytest.mark.parametrize("output", ["L L", "L L |", "L | L", "L | L | |"])
def test_wrong_marks_are_not_repaired(output):
    pair, marked = with_marks("turn left twice", output)
    assert MARKED.decode(marked, pair.source)[0] == UNCONVERTED


@pytest.mark.parametrize("output", ["L | R |", "", "L |", "L | L | L |"])
def test_wrong_actions_come_back_without_their_marks(output):
    pair, marked = with_marks("turn left twice", output)
    assert MARKED.decode(marked, pair.source) == pair.target


def test_a_row_that_is_not_scans_is_refused():
    with pytest.raises(InputError, match="cannot hold the target of training pair 1"):
        check_reversible([Pair.of("walk quickly", "WALK")], "marked", MARKED)


def test_another_systems_outputs_need_no_marks(tmp_path):
    (train := tmp_path / "train.tsv").write_text("walk twice\tI_WALK I_WALK\nrun\tI_RUN\n")
    options = {"target_format": "marked", "train": train, "out": tmp_path / "data"}
    data = met_lab.prepare("scan/jump_around_right", **options)
    assert data.lines("train", "tgt") == ["I_WALK | I_WALK |", "I_RUN |"]
    _, *outputs = data.references("test")
    (tmp_path / "outputs.txt").write_text("\n".join(["I_WALK", *outputs]))
    score = met_lab.score(tmp_path / "outputs.txt", data=data.path, plain=True)
    assert score.correct == score.total - 1
    assert not score.warnings

    (tmp_path / "outputs.txt").write_text("\n".join(data.lines("test", "tgt")))
    score = met_lab.score(tmp_path / "outputs.txt", data=data.path, plain=True)
    assert score.errors == {"primitive": 0, "structural": 100}
    assert "in the folder's target format" in score.warnings[0]
