"""The example plugin and the manual's Python page, with the real fairseq commands."""

import json
import re
import shutil

import pytest

import met_lab
import met_plugin
from met_lab.experiment.results import read_result
from tests.helpers import FORMAT_2, ROOT, SAMPLES, TINY, logged, planned, run

pytestmark = [pytest.mark.end_to_end, pytest.mark.usefixtures("warm")]

IDEAS = ROOT / "examples/my_ideas.py"


def test_the_example_adds_one_of_each_kind_and_its_report_needs_no_plugin(tmp_path):
    ideas = "reverse --model stock_lstm --method focal --augment swap --set swap.share=0.25"
    rest = "--dev-fraction 0 --threads 1 --out", tmp_path, "-- --max-update 5 --max-len-b 4"
    run("met run --plugin", IDEAS, ideas, *rest)
    (result,) = (json.loads(path.read_text()) for path in tmp_path.rglob("result.json"))
    assert result["options"]["augmentation"] == {"swap": {"share": 0.25, "new_rows": 74}}
    assert "criterion: FocalCriterion" in next(tmp_path.rglob("train.log")).read_text()
    (row,) = met_lab.report(tmp_path, metric="first_token").rows
    named = [row[key] for key in ("data", "model", "augment", "method", "options", "track")]
    assert named[:4] == ["reverse", "stock_lstm", "swap", "focal"]
    assert "swap.share 0.25" in named[4] and named[5] == "recombining"


def test_the_examples_loss_and_negatives_change_training(tmp_path):
    grid = "--model lstm --method agreement,met_reordered --plugin", IDEAS
    flags = "--max-update 3 --max-len-b 4 --agreement-weight 50"
    run("met run reverse --threads 1 --out", tmp_path, *grid, "--", flags)
    agreement, reordered = (
        logged(path.read_text(), "train_inner")
        for path in sorted(tmp_path.glob("runs/*/*/train.log"))
    )
    assert all(float(line["regularizer"]) > 0 for line in agreement)
    # One order in six is the source's own.
    assert all(0.6 < float(line["has_negative"]) < 1 for line in reordered)
    assert len(agreement) == len(reordered) == 3


def test_the_examples_network_and_rule_are_compared_exported_and_used(tmp_path):
    grid = "--model transformer,shared --decoder none,each_once --plugin", IDEAS
    done = run("met run reverse --threads 1 --out", tmp_path, *grid, "-- --max-update 2")
    assert re.search(r"(?m)^3 +shared .* vs #1", done.stdout)
    assert re.search(r"(?m)^4 +shared \+ each_once .* vs #3", done.stdout)
    assert len(list(tmp_path.glob("models/*"))) == 2

    (folder,) = tmp_path.glob("runs/*shared*each_once*/seed1")
    outputs = [row.output.split() for row in read_result(folder / "result.json").predictions()]
    assert all(len(output) == len(set(output)) >= 3 for output in outputs)
    row = read_result(folder / "result.json").predictions()[0]
    run("met export", folder, "--out", tmp_path / "model")
    predicted = run("met predict --plugin", IDEAS, tmp_path / "model", input=row.source)
    assert predicted.stdout.strip() == row.output


def test_the_manuals_python_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL
    ):
        exec(block, names)
    assert names["comparison"].difference == pytest.approx(
        names["met"].exact_match - names["baseline"].exact_match
    )
    assert (len(names["outputs"]), names["score"].exact_match) == (2, 100)
    assert r"\begin{tabular}" in (tmp_path / "table.tex").read_text()
    assert "capitals" in met_lab.report("runs/toy")._repr_html_()


def test_the_tutorial_as_typed(tmp_path):
    commands = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "steps.sh").write_text("".join(commands))
    done = run("bash -e steps.sh", cwd=tmp_path)
    assert done.stdout.splitlines()[-1] == "find ( near ( green ( key ) , box ) )"
    table = (tmp_path / "runs/tutorial/table.tex").read_text()
    assert all(text in table for text in ("Baseline", "With MET", r"\label{tab:robot}"))
    assert (tmp_path / "runs/tutorial/curves.pdf").read_bytes().startswith(b"%PDF")


def test_a_cell_that_fairseq_refuses_is_found_before_any_trains(tmp_path):
    (tmp_path / "grid.yaml").write_text("grids:\n- model: lstm\n  --hidden-dim: [8, 9, 0]")
    files = {name: SAMPLES / f"{name}.tsv" for name in ("train", "valid", "test")}
    grid = {"recipe": tmp_path / "grid.yaml", "out": tmp_path, **files}
    shutil.copytree(TINY, planned(**grid)[0].data_folder)
    with pytest.raises(met_lab.InputError, match=r"grid\.yaml, line 3: --hidden-dim must be 1 or"):
        met_lab.run(**grid)
    assert not (tmp_path / "runs").exists()


def test_predict_takes_and_gives_the_users_own_text(tmp_path):
    moved = shutil.copytree(FORMAT_2, tmp_path / "moved")
    (folder,) = moved.glob("runs/*lstm*/seed1")
    row = read_result(folder / "result.json").predictions()[0]
    done = run("met predict", folder, input=f"\ufeff {row.source}\r\n\r\nwalk slowly\r\n")
    first, blank, _ = done.stdout.splitlines()
    assert (first, blank, "(" in first, "\uffed" in done.stdout) == (row.output, "", True, False)
    assert done.stderr == "warning: training lacks these words, so they mean nothing: slowly\n"
    with pytest.raises(met_lab.InputError, match=r"has no result\.json"):
        met_plugin.load(moved)
