import json
import shutil

import pytest
import sacrebleu

import met_lab
from data_prep.base.errors import InputError
from data_prep.base.matching import cut_short_warning, is_match
from data_prep.base.pairs import Pair
from data_prep.benchmarks import BENCHMARKS
from data_prep.preparation import folder
from data_prep.preparation.folder import PreparedFolder
from data_prep.preparation.options import PrepareOptions
from data_prep.preparation.prepare import prepare_text
from met_lab.scoring.analysis import breakdowns
from met_lab.scoring.predictions import Prediction
from tests.helpers import FORMAT_1, TINY, refusal, run

LAST_LINE = "Generate test with beam=1: BLEU4 = 1.00\n"
PLAIN_SEARCH = "Decoding with: {'nbest': 1, 'sampling': False}\n"


def generate_output(changes=(), data=TINY):
    """As fairseq prints it, last row first; outputs equal references except for `changes`."""
    folder, text = PreparedFolder(data), "2026-01-01 | INFO | fairseq | H-ello\n" + PLAIN_SEARCH
    rows = enumerate(zip(folder.lines("test", "src"), folder.lines("test", "tgt"), strict=True))
    for row, (source, target) in reversed(list(rows)):
        output = dict(changes).get(row, target).replace("HOP", "<unk>")
        text += f"S-{row}\t{source.replace('hop', '<unk>')}\n"
        text += f"T-{row}\t{target.replace('HOP', '<<unk>>')}\n"
        text += f"H-{row}\t-0.1\t{output}\nD-{row}\t-0.1\t{output}\nP-{row}\t-0.1\n"
    return text + LAST_LINE


def scored(tmp_path, text, data=None, **options):
    (tmp_path / "output.txt").write_text(text)
    score = met_lab.score(tmp_path / "output.txt", data=data, **options)
    return score.model_dump(), score.predictions()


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


def test_the_best_of_several_outputs_counts_however_the_lines_are_sorted(tmp_path):
    lines = ["T-0\tA", "H-0\t-2\tA", "H-0\t-10\tB", "T-1\tA", "H-1\t-1\tB", "H-1\t-3\tA"]
    for order in (lines, sorted(lines), lines[::-1]):
        _, rows = scored(tmp_path, "\n".join([*order, LAST_LINE.replace("=1", "=2")]))
        assert [row.output for row in rows] == ["A", "B"]


def outputs_only(text):
    return [line for line in text.splitlines(keepends=True) if line.startswith("H-")]


@pytest.mark.parametrize("closing", ["", LAST_LINE, LAST_LINE.replace("=1", "=5")])
def test_two_runs_are_no_n_best_list(tmp_path, closing):
    joined = sorted(outputs_only(generate_output()) + outputs_only(generate_output({0: "WALK"})))
    with pytest.raises(InputError, match="two runs in one file"):
        scored(tmp_path, "".join(joined) + closing, TINY)


def test_output_that_cannot_show_its_search_says_so(tmp_path):
    text = generate_output({0: "WALK"})
    assert "|search:unknown|" in scored(tmp_path, text.replace(PLAIN_SEARCH, ""))[0]["signature"]
    log = "| INFO | fairseq_cli.generate | {'generation': {'sampling': True}, 'common_eval': {}}\n"
    assert "|search:sampled|" in scored(tmp_path, text.replace(PLAIN_SEARCH, log))[0]["signature"]
    with pytest.raises(InputError, match="--score-reference, by all signs"):
        scored(tmp_path, generate_output().replace(PLAIN_SEARCH, ""))


def test_plain_outputs_get_the_same_breakdowns(tmp_path):
    expected, rows = scored(tmp_path, generate_output({0: "WALK", 1: "", 14: ""}), TINY)
    found, _ = scored(tmp_path, "".join(f"{row.output} \r\n" for row in rows), TINY, plain=True)
    of_decoding = dict.fromkeys(["signature", "conditions", "warnings"])
    assert found | of_decoding == expected | of_decoding
    assert "--print-alignment" in expected["warnings"][0]
    assert "|beam:unknown|search:unknown|" in found["signature"]
    for text, cause in ("A\n" * 14, "14 lines"), (generate_output(), "leave out --plain"):
        with pytest.raises(InputError, match=cause):
            scored(tmp_path, text, TINY, plain=True)


def test_any_system_is_scored_against_a_benchmarks_name(tmp_path):
    answers = run("met inputs toy --dev-fraction 0").stdout.upper()
    assert scored(tmp_path, answers, "toy", plain=True, dev_fraction=0)[0]["correct"] == 400
    with pytest.raises(InputError, match=r"400 lines, and the test set 360 .*--dev-fraction 0"):
        scored(tmp_path, answers, "toy", plain=True)


def test_two_outputs_are_compared_row_by_row(tmp_path):
    references = PreparedFolder(TINY).references("test")
    (tmp_path / "a").write_text(generate_output(dict.fromkeys(range(6), "WALK")))
    (tmp_path / "b").write_text(generate_output({6: references[6] + " RUN"}))
    found = json.loads(run("met compare a b --json --data", TINY, cwd=tmp_path).stdout)
    assert (found["gained"], found["lost"], found["p"]) == pytest.approx((6, 1, 16 / 128))
    assert found["interval"][0] < found["difference"] == pytest.approx(500 / 15)
    assert found["changes"][-1]["diff"] == references[6] + " [-RUN-]"
    assert sum(case["gained"] for case in found["cases"]) == 6
    assert met_lab.compare(FORMAT_1 / "run", tmp_path / "b", data=TINY).a == pytest.approx(60)
    with pytest.raises(InputError, match="scored on other examples"):
        met_lab.compare(FORMAT_1 / "run", tmp_path / "b")


def test_cogs_cases_are_grouped_into_challenges():
    cases = {"pp_recursion": "x", "obj_pp_to_subj_pp": "y", "prim_to_inf_arg": "y"}
    rows = [Prediction(0, case, "", "y", output) for case, output in cases.items()]
    by = breakdowns(rows, [1] * 3, BENCHMARKS["cogs"].case_groups)
    assert {name: part.correct for name, part in by["challenge"].items()} == {
        "C1": 1,
        "C2": 1,
        "C3": 0,
    }
    assert (by["kind"]["structural"].exact_match, by["kind"]["lexical"].total) == (50, 1)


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
    rows = {"city of x": "f(g(new york, _))", "r x": "r(g(x))", "l x": "l(g(x))", "x": "x"}
    (tmp_path / "a.tsv").write_text("src\ttgt\n" + "".join(f"{s}\t{t}\n" for s, t in rows.items()))
    files = dict.fromkeys(("train", "test"), tmp_path / "a.tsv")
    (data := tmp_path / "data").mkdir()
    prepare_text(PrepareOptions(**files, dev_fraction=0, split_punctuation=True), data)
    targets = PreparedFolder(data).lines("test", "tgt")
    score, predictions = scored(tmp_path, generate_output({}, data), data)
    assert predictions[0].output == predictions[0].reference == "f(g(new york, _))"
    assert (score["correct"], round(score["bleu"]), list(score["by"]["length"])) == (
        4,
        100,
        ["1-5", "6-10"],
    )
    assert "select:last|format:punctuation" in score["signature"]
    wrong = {1: targets[2], 2: targets[2].replace(")", "(")}
    score, _ = scored(tmp_path, generate_output(wrong, data), data)
    assert (score["errors"], 0 < score["bleu"] < 100) == ({"primitive": 25, "structural": 25}, True)


def test_the_command_line_loads_no_heavy_library():
    heavy = "{'torch', 'fairseq', 'numpy', 'scipy', 'nltk', 'matplotlib', 'pooch'}"
    program = f"import sys, met_lab.cli, met_lab.scoring.score; print(set(sys.modules) & {heavy})"
    assert run(f'python -c "{program}"').stdout == "set()\n"


def test_a_tree_is_scored_as_the_logical_form_that_it_converts_to(tmp_path):
    reference = "* owl ( x _ 1 ) ; sing . agent ( x _ 2 , x _ 1 )"
    rows = [Pair.of("The owl sang .", "sing ( agent * owl )")] * 3
    folder.write_subset(tmp_path, "test", rows)
    folder.write_lines(tmp_path, folder.text_name("test", "ref"), [reference] * 3)
    changes = {"options": {"benchmark": "cogs"}, "target_format": "tree"}
    folder.write_manifest(tmp_path, folder.PreparedFolder(TINY).manifest.model_copy(update=changes))
    outputs = ["sing ( agent * owl )", "sing ( theme * owl )", "sing ( agent * owl"]
    (tmp_path / "out").write_text("".join(f"H-{n}\t0\t{text}\n" for n, text in enumerate(outputs)))
    score = met_lab.score(tmp_path / "out", data=tmp_path, brief=True)
    assert score.correct == 1
    assert [row.output for row in score.predictions()] == [
        reference,
        reference.replace("agent", "theme"),
        "<unk> sing ( agent * owl",
    ]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_empty_outputs_are_wrong_and_still_count(tmp_path, end):
    first = PreparedFolder(TINY).references("test")[0]
    for text, correct in ((end * 15, 0), (first + end * 15, 1)):
        score, _ = scored(tmp_path, text, TINY, plain=True)
        assert (score["correct"], score["total"]) == (correct, 15)


def test_outputs_that_a_decoder_changed_are_counted_and_can_be_compared(tmp_path):
    right = PreparedFolder(TINY).references("test")
    long = next(row for row in range(3, 15) if " " in right[row])
    changed = [f"<pad> {right[0]}</s>", right[1].lower(), right[2] + " <unk>", *right[3:]]
    changed[long] = right[long].replace(" ", "").lower()
    for name, lines in (("a", changed), ("b", right)):
        (tmp_path / name).write_text("\n".join(lines))
    score = met_lab.score(tmp_path / "a", data=TINY, plain=True, brief=True)
    assert (score.correct, score.loose_match) == (11, pytest.approx(1400 / 15))
    said = "3 of 15 outputs count as wrong but differ only in letter case (2) or special tokens (1)"
    assert score.warnings[0].startswith(f"{said} or spacing (1)")
    done = run("met compare a b --plain --data", TINY, cwd=tmp_path)
    assert "B gains 4 examples" in done.stdout and done.stderr.startswith(f"warning: A: {said}")
    loose = met_lab.compare(
        tmp_path / "a", tmp_path / "b", data=TINY, plain=True, metric="loose_match"
    )
    assert (loose.gained, loose.lost, loose.a) == (1, 0, pytest.approx(score.loose_match))
