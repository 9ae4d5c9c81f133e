"""Names with a capital and a full stop, which the targets spell without either."""

import pytest

import met_lab
import met_plugin
from data_prep.preparation.folder import PreparedFolder
from tests.helpers import SAMPLES, tiny
from tests.met_plugin.building import build

# A prepared folder of format 2. Never regenerate it.
STORED = SAMPLES.parent / "prepared2"


def test_the_stored_folder_opens_builds_a_model_and_scores(tmp_path):
    folder = PreparedFolder(STORED)
    folder.verify()
    assert folder.manifest.spelling.copy("Tulo.") == "tulo"
    built = build(f"{tiny('met_lstm')} --lexicon-copy", data=STORED)
    words, tokens = built.task.source_dictionary, built.task.target_dictionary
    assert tokens[built.model.encoder.core.translations[words.index("Kona.")]] == "kona"
    outputs = [*folder.references("test")[:3], *["get ( notes ( a , b ) )"] * 3]
    (tmp_path / "outputs").write_text("\n".join(outputs))
    score = met_lab.score(tmp_path / "outputs", data=folder, plain=True)
    assert (score.exact_match, score.well_formed) == (50, 50)


@pytest.mark.end_to_end
def test_a_new_name_is_copied_as_the_targets_spell_it(warm, tmp_path):
    def write(name, names):
        verbs = {"Find": "GET", "Count": "COUNT"}
        rows = (f"{v} notes on {n}.\t{f} {n.lower()}\n" for n in names for v, f in verbs.items())
        (tmp_path / name).write_text("source\ttarget\n" + "".join(rows))
        return tmp_path / name

    (result,) = met_lab.run(
        train=write("train.tsv", [f"Town{number}" for number in range(40)]),
        test=write("test.tsv", ["Oslo", "Lima"]),
        model="lstm_copy",
        flags={"--max-update": 120, "--hidden-dim": 32, "--lr": 0.02, "--dropout": 0.1},
        out=tmp_path / "out",
    )
    assert result.exact_match == 100
    with pytest.warns(UserWarning, match="can only be copied"):
        assert met_plugin.load(result).predict(["Find notes on Kyiv!"]) == ["GET kyiv"]
