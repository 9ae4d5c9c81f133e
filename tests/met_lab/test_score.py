import json
import shutil

import pytest
import sacrebleu

from data_prep import folder
from data_prep.benchmarks import BENCHMARKS
from data_prep.errors import InputError
from data_prep.folder import PreparedFolder
from data_prep.matching import cut_short_warning, is_match
from data_prep.pairs import Pair
from met_lab.scoring.analysis import breakdowns
from met_lab.scoring.predictions import Prediction
from met_lab.scoring.score import score_output
from tests.helpers import TINY, refusal, run

LAST_LINE = "Generate test with beam=1: BLEU4 = 1.00\n"


def generate_output(changes=(), data=TINY):
    """As fairseq prints it, last row first; outputs equal references except for `changes`."""
    folder, text = PreparedFolder(data), "2026-01-01 | INFO | fairseq | H-ello\n"
    rows = enumerate(zip(folder.lines("test", "src"), folder.lines("test", "tgt"), strict=True))
    for row, (source, target) in reversed(list(rows)):
        output = dict(changes).get(row, target).replace("HOP", "<unk>")
        text += f"S-{row}\t{source.replace('hop', '<unk>')}\n"
        text += f"T-{row}\t{target.replace('HOP', '<<unk>>')}\n"
        text += f"H-{row}\t-0.1\t{output}\nD-{row}\t-0.1\t{output}\nP-{row}\t-0.1\n"
    return text + LAST_LINE


def scored(tmp_path, text, *options):
    (tmp_path / "output.txt").write_text(text)
    return score_output(tmp_path / "output.txt", *options)


def test_an_unknown_word_never_matches():
    assert is_match("A  B ", "A B")
    assert not any(is_match("<unk>", reference) for reference in ("<unk>", "<<unk>>", "HOP"))


def test_the_score_and_its_analysis(tmp_path):
    references = PreparedFolder(TINY).references("test")
    other_verb = " ".join("LEFT" if token != "LEFT" else "RIGHT" for token in references[0].split())
    score, predictions = scored(tmp_path, generate_output({0: other_verb, 1: "WALK"}), TINY)
    assert (score["correct"], score["total"], score["exact_match"]) == (12, 15, 80)
    assert predictions[13] == Prediction(13, "unknown", "hop", "HOP", "<unk>")
    assert score["by"]["case"]["unknown"] == {"exact_match": 50, "correct": 1, "total": 2}
    assert score["errors"] == pytest.approx({"primitive": 100 / 15, "structural": 200 / 15})
    training = PreparedFolder(TINY).lines("train", "tgt")
    outputs = [prediction.output for prediction in predictions]
    repeats = sum(output in training for output in outputs)
    assert score["repeats_training_target"]["outputs"] == pytest.approx(100 * repeats / 15)
    assert score["bleu"] == sacrebleu.corpus_bleu(outputs, [references], tokenize="none").score
    assert score["chrf"] == sacrebleu.corpus_chrf(outputs, [references]).score
    assert "|select:best-on-dev|format:plain|beam:1|version:" in score["signature"]


def test_only_the_best_of_several_outputs_counts(tmp_path):
    text = "T-0\tA\nH-0\t0\tB\nH-0\t-1\tA\nT-1\tA\nH-1\t0\tA\nH-1\t-1\t\n" + LAST_LINE
    assert scored(tmp_path, text)[0]["correct"] == 1


def test_cogs_cases_are_grouped_into_challenges():
    cases = {"pp_recursion": "x", "obj_pp_to_subj_pp": "y", "prim_to_inf_arg": "y"}
    rows = [Prediction(0, case, "", "y", output) for case, output in cases.items()]
    by = breakdowns(rows, BENCHMARKS["cogs"].case_groups)
    assert {name: part["correct"] for name, part in by["challenge"].items()} == {
        "C1": 1,
        "C2": 1,
        "C3": 0,
    }
    assert (by["kind"]["structural"]["exact_match"], by["kind"]["lexical"]["total"]) == (50, 1)


def without(row):
    lines = generate_output().splitlines(keepends=True)
    return "".join(line for line in lines if f"-{row}\t" not in line)


@pytest.mark.parametrize("data", [None, TINY], ids=["alone", "with data"])
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (generate_output().partition("D-4")[0][:-3], "cut short"),
        (generate_output().partition("S-4")[0], "cut short"),
        (without(7), r"lacks 1 of 15 ids \(first: 7\)"),
        (without(14) + "INFO | Translated 15 sentences (9 tokens)\n", r"first: 14"),
        (generate_output() * 2, "id 14 comes again"),
        (LAST_LINE, "no H- lines"),
    ],
    ids=lambda value: value[-20:],
)
def test_incomplete_output_is_refused(tmp_path, data, text, cause):
    with pytest.raises(InputError, match=cause):
        scored(tmp_path, text, data)


def test_output_of_other_data_is_refused(tmp_path):
    with pytest.raises(InputError, match="decoded from other data"):
        scored(tmp_path, generate_output().replace("Generate test", "Generate valid"), TINY)


def test_a_damaged_folder_gets_one_line(tmp_path):
    data = shutil.copytree(TINY, tmp_path / "data")
    (data / "text/test.tgt").write_text("WALK\n" * 15)
    (tmp_path / "output.txt").write_text(generate_output())
    assert "text/test.tgt has changed" in refusal("score output.txt --data data", cwd=tmp_path)


def test_outputs_stopped_by_the_length_cap_are_pointed_out():
    assert "1 outputs stop at 200" in cut_short_warning(["a " * 200, "a"], ["b " * 300, "a a"])
    assert "2 outputs stop at 2" in cut_short_warning(["a b"] * 2, ["a b c"] * 2)
    assert cut_short_warning(["a b", "a"], ["a b", "a b c"]) is None


def test_split_targets_are_joined_and_scored_against_the_text_as_given(tmp_path):
    (tmp_path / "a.csv").write_text('src,tgt\ncity of x,"f(g(new york, _))"\nriver,r(x)\n')
    run(
        "met prepare --train a.csv --test a.csv --dev-fraction 0 --split-punctuation --out data",
        cwd=tmp_path,
    )
    (tmp_path / "output.txt").write_text(generate_output({1: "r ( x )"}, tmp_path / "data"))
    score = json.loads(run("met score output.txt --data data --json", cwd=tmp_path).stdout)
    _, predictions = score_output(tmp_path / "output.txt", tmp_path / "data")
    assert predictions[0].output == predictions[0].reference == "f(g(new york, _))"
    assert (score["correct"], score["total"]) == (1, 2)
    assert "select:last|format:punctuation" in score["signature"]


def test_the_command_line_loads_no_heavy_library():
    heavy = "{'torch', 'fairseq', 'numpy', 'scipy', 'nltk', 'matplotlib', 'pooch'}"
    program = f"import sys, met_lab.cli, met_lab.scoring.score; print(set(sys.modules) & {heavy})"
    assert run(f'python -c "{program}"').stdout == "set()\n"


def test_a_tree_is_scored_as_the_logical_form_that_it_converts_to(tmp_path):
    reference = "* owl ( x _ 1 ) ; sing . agent ( x _ 2 , x _ 1 )"
    rows = [Pair.of("The owl sang .", "sing ( agent * owl )")] * 3
    folder.write_subset(tmp_path, "test", rows)
    folder.write_lines(tmp_path, folder.text_name("test", "ref"), [reference] * 3)
    facts = json.loads((TINY / "manifest.json").read_text())
    folder.write_manifest(
        tmp_path, facts | {"options": {"benchmark": "cogs"}, "target_format": "tree"}
    )
    outputs = ["sing ( agent * owl )", "sing ( theme * owl )", "sing ( agent * owl"]
    (tmp_path / "out").write_text("".join(f"H-{n}\t0\t{text}\n" for n, text in enumerate(outputs)))
    score, predictions = score_output(tmp_path / "out", tmp_path, brief=True)
    assert score["correct"] == 1
    assert [row.output for row in predictions] == [
        reference,
        reference.replace("agent", "theme"),
        "<unk> sing ( agent * owl",
    ]
