"""A model that copies, from a user's own files to a name that training never had."""

import shutil

import pytest
import torch

import met_lab
import met_plugin
from met_torch.copying import with_copies
from tests.helpers import TINY, planned, tiny
from tests.met_plugin.building import build


def test_the_equation_by_hand():
    q = torch.tensor([0.1, 0.2, 0.3, 0.4])
    attention, translations = torch.tensor([0.5, 0.25, 0.25]), torch.tensor([2, 0, 2])
    expected = torch.tensor([0.1 + 0.4 * 0.25, 0.2, 0.3 + 0.4 * 0.75])
    torch.testing.assert_close(with_copies(q.log(), attention, translations).exp(), expected)


def test_a_checkpoint_refuses_another_lexicon(tmp_path):
    data, flags = shutil.copytree(TINY, tmp_path / "data"), f"{tiny('met_lstm')} --lexicon-copy"
    built = build(flags, data=data)
    words, tokens = built.task.source_dictionary, built.task.target_dictionary
    assert tokens[built.model.encoder.core.translations[words.index("left")]] == "LEFT"
    (data / "lexicon.tsv").write_text("left\tRIGHT\n")
    with pytest.raises(SystemExit, match="other dictionaries, lexicon"):
        build(flags, data=data).model.load_state_dict(built.model.state_dict())


def write(path, names):
    rows = [f"where is {name}\tplace ( {name} )\n" for name in names]
    rows += [f"how big is {name} now\tsize ( {name} )\n" for name in names]
    path.write_text("source\ttarget\n" + "".join(rows))
    return path


@pytest.mark.parametrize(("names", "batch_size"), [(1500, 32), (1501, 64)])
def test_the_defaults_follow_the_number_of_rows(tmp_path, names, batch_size):
    path = write(tmp_path / "a.tsv", range(names))
    (run,) = planned(train=path, test=path, model="lstm_copy")
    assert run.spec.hyperparameters["--batch-size"] == batch_size


@pytest.mark.end_to_end
def test_a_new_name_is_copied_scored_and_predicted(warm, tmp_path):
    # The link's name tells the format.
    write(tmp_path / "blob", [f"town{number}" for number in range(40)])
    more = "".join(f"find town{number}\tplace ( town{number} )\n" for number in range(40))
    (tmp_path / "blob").write_text(((tmp_path / "blob").read_text() + more).replace("\t", ","))
    (train := tmp_path / "train.csv").symlink_to(tmp_path / "blob")
    (result,) = met_lab.run(
        train=train,
        test=write(tmp_path / "test.tsv", ["oslo", "lima", "kyiv"]),
        dev_fraction=0,
        model="lstm_copy",
        method="met",
        flags={"--max-update": 120, "--hidden-dim": 32, "--lr": 0.02, "--dropout": 0.1},
        out=tmp_path / "out",
    )
    assert (result.setting["model"], result.exact_match) == ("lstm_copy", 100)
    with pytest.warns(UserWarning, match="can only be copied: bern, riga"):
        outputs = met_plugin.load(result).predict(["where is bern", "how big is riga now"])
    assert outputs == ["place ( bern )", "size ( riga )"]


@pytest.mark.end_to_end
def test_validation_gives_the_score_of_decoding(warm, tmp_path):
    """`oslo` is new to the sources alone, and `riga` is copied where `bern` is right."""
    train = write(tmp_path / "train.tsv", [f"town{number}" for number in range(40)])
    train.write_text(train.read_text() + "where is home\tplace ( oslo )\n")
    test = write(tmp_path / "test.tsv", ["oslo", "lima", "town3"])
    test.write_text(test.read_text() + "where is riga\tplace ( bern )\n")
    flags = {"--max-update": 120, "--hidden-dim": 32, "--lr": 0.02, "--dropout": 0.1}
    (result,) = met_lab.run(
        train=train, valid=test, test=test, model="lstm_copy", flags=flags, out=tmp_path / "out"
    )
    assert [row.correct for row in result.predictions()] == [True] * 6 + [False]
    assert result.dev_exact_match == pytest.approx(result.exact_match, abs=0.001)

    checkpoint = result.folder / "checkpoints/checkpoint_best.pt"
    content = bytearray(checkpoint.read_bytes())
    for at in (len(content) // 2, content.rindex(b"PK\x01\x02") + 38):
        content[at] ^= 0x10
        checkpoint.write_bytes(content)
        with pytest.raises(met_lab.InputError, match=r"checkpoint_best\.pt is damaged"):
            met_plugin.load(result)
        content[at] ^= 0x10


@pytest.mark.end_to_end
def test_a_model_of_characters_takes_and_gives_words(warm, tmp_path):
    (path := tmp_path / "a.tsv").write_text("ab\tabs\tN;PL\nab\tab\tN;SG\nba\tbas\tN;PL\n" * 4)
    (result,) = met_lab.run(
        **dict.fromkeys(("train", "valid", "test"), path),
        source_column="1,3",
        target_column="2",
        split_characters=True,
        model="lstm_copy",
        flags={"--max-update": 60, "--hidden-dim": 32, "--lr": 0.02, "--dropout": 0},
        out=tmp_path / "out",
    )
    assert result.exact_match == result.dev_exact_match == 100
    assert met_plugin.load(result).predict(["ba\tN;PL", "a b N SG"]) == ["bas", "ab"]
