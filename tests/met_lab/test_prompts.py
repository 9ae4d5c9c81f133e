"""The examples of a prompt, its template, and the answer in a reply."""

import re

import pytest

from data_prep.base.pairs import Pair
from met_lab import InputError
from met_lab.prompting.examples import Examples
from met_lab.prompting.text import Template, answer_in, wrappings_for


@pytest.mark.parametrize(
    "reply",
    [
        "f ( x )",
        "\n f ( x )\n\nInput: more\nOutput: g",
        "Sure! Here it is:\n**Output:** `f ( x )`\nHope that helps.",
        "Here it is:\nInput: the question\nOutput: f ( x )",
        "```\nInput: the question\nOutput: f ( x )\n```",
        "<think>Output: g</think>\nOutput:\nf ( x )",
        "It is\n```sql\nf (\n  x )\n```\nsince x is plain.",
        "```sql\nf ( x )",
        "Here is what it becomes:\n\nf ( x )",
        "The translation is:\n`f ( x )`",
        "Sure! The output for this input is: f ( x )",
        "It is `f ( x )`.",
        "First, x is plain.\n**Final answer:** f ( x )",
        "f ( x )\nThe result of this: a number",
        "**f ( x )**",
        "<answer>f ( x )</answer>",
        "[THINK]Output: g[/THINK]f ( x )",
        "analysisOutput: g.assistantfinalf ( x )",
        "<|channel|>analysis<|message|>g<|end|><|channel|>final<|message|>f ( x )",
    ],
)
def test_the_answer_is_found_in_a_reply(reply):
    assert answer_in(reply, "the question") == "f ( x )"


@pytest.mark.parametrize("reply", ["A: f ( x )", "Q: the question\n**A:** f ( x )\nQ: more\nA: g"])
def test_a_templates_own_labels_are_no_part_of_the_answer(reply):
    prompt = "Q: an example\nA: h\n\nQ: the question\nA:"
    assert answer_in(reply, "the question", prompt) == "f ( x )"


def test_unfinished_reasoning_is_no_answer():
    assert answer_in("<think>Output: f ( x )", "") == ""


def test_a_star_after_the_label_is_part_of_the_answer():
    assert answer_in("Output:* cake", "") == "* cake"


@pytest.mark.parametrize("target", ["Answer: yes", "if x:", "**bold**", "`code`", "result: 3"])
def test_what_training_targets_look_like_is_no_wrapping(target):
    assert answer_in(f"Output: {target}", "", wrappings=wrappings_for([target.split()])) == target


PAIRS = [Pair.of(text, "T") for text in ["a b c", "a b d", "a b e", "a b f", "x y", "z", "q"]]


def sources(rule, shots, seed, text="a b c x z"):
    found = Examples(PAIRS, rule, shots, seed).for_input(tuple(text.split()))
    return [" ".join(pair.source) for pair in found]


def test_cover_takes_the_missing_words_and_bm25_the_nearest_pairs():
    for seed in range(10):
        assert set(sources("cover", 3, seed)) == {"a b c", "x y", "z"}
        assert len(set(sources("cover", 7, seed))) == 7
        assert all(text.startswith("a b") for text in sources("bm25", 3, seed, "A b c"))
        assert sources("bm25", 1, seed, "A b c") == ["a b c"]


def test_bm25_counts_repeats_on_both_sides():
    pairs = [Pair.of(text, "T") for text in ["a a b", "a b b", "a c c", "b c c"]]
    for seed in range(5):
        for source, nearest in (("a", 0), ("b", 1), ("b a a", 0), ("a b b", 1)):
            assert Examples(pairs, "bm25", 1, seed).for_input(source.split()) == [pairs[nearest]]


@pytest.mark.parametrize("rule", ["random", "bm25", "cover"])
def test_the_seed_decides_ties_and_order(rule):
    found = [tuple(sources(rule, 2, seed, "a b")) for seed in range(12)]
    assert found[3] == tuple(sources(rule, 2, 3, "a b"))
    assert len(set(map(frozenset, found))) > 2 and len(sources(rule, 2, 1, "unknown")) == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Output:", "lacks {{ input }}"),
        ("{{ input }} {% for %}", "line 1"),
        ("{{ input }}", "does not show the examples"),
        ("{{ examples }} {{ input }} {{ inptu }}", "'inptu' is undefined"),
    ],
)
def test_a_faulty_template_is_refused(tmp_path, text, cause):
    (path := tmp_path / "prompt.txt").write_text(text)
    with pytest.raises(InputError, match=re.escape(cause)):
        Template(path).prompt(PAIRS, ("a",))
