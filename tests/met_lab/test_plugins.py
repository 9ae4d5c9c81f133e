"""Loading plugins, and what a faulty one is told."""

import sys

import pytest

import met_lab
from data_prep.base.plugins import load_plugins
from data_prep.preparation.options import PrepareOptions
from data_prep.preparation.pipeline import build_dataset
from met_lab import InputError
from met_lab.scoring.metrics import METRICS
from tests.helpers import FORMAT_1, TINY, planned

METRIC = "import met_lab\n@met_lab.metric('{}')\ndef f(output, reference):\n    return {}\n"
OUTPUT = FORMAT_1 / "run/generate-test.txt"


@pytest.fixture
def plugin(tmp_path):
    def write(text, name="idea.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def test_a_file_a_package_an_installed_one_and_the_variable(plugin, tmp_path, monkeypatch):
    plugin(METRIC.format("packed", 1), "some_package/__init__.py")
    plugin(METRIC.format("installed", 0), "some_module.py")
    plugin("Name: some\nVersion: 1", "some-1.dist-info/METADATA")
    plugin("[met_plugin.plugins]\nsome = some_module", "some-1.dist-info/entry_points.txt")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("MET_PLUGINS", str(plugin(METRIC.format("listed", 0.5), "listed.py")))
    right = plugin(METRIC.format("right", "output == reference"))
    score = met_lab.score(OUTPUT, data=TINY, plugin=[right, "some_package"])
    assert score.metrics == {"installed": 0, "listed": 50, "right": 60, "packed": 100}


def test_an_edited_file_loads_again_with_its_criterion(plugin):
    text = """
from fairseq.criterions import FairseqCriterion, register_criterion
@register_criterion("loaded_twice")
class LoadedTwice(FairseqCriterion): ...
"""
    load_plugins(plugin(METRIC.format("first", 1) + text))
    load_plugins(plugin(METRIC.format("second", 1) + text))
    assert list(METRICS.origins) == ["second"]


def augmenter(body):
    return f"import met_lab\n@met_lab.augmenter('a')\ndef a(pairs, rng, *, n=1):\n    {body}\n"


def test_an_augmenters_keywords_are_its_typed_options(plugin):
    load_plugins(plugin(augmenter("return [('new word', ['NEW', 'WORD'])] * n")))
    dataset = build_dataset(PrepareOptions.of({"benchmark": "toy", "augment": "a", "a.n": "3"}))
    assert dataset.training.augmentation["a"].model_dump(exclude_none=True) == {
        "n": 3,
        "new_rows": 3,
    }
    assert dataset.subsets["train"][-1][:2] == (("new", "word"), ("NEW", "WORD"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("import met_lab\nif:", "idea.py, line 2: SyntaxError"),
        ("\nimport no_such_thing", "idea.py, line 2: ModuleNotFoundError"),
        ("import met_lab\nmet_lab.method('met', {})", "line 2: the method 'met' already exists"),
        ("import met_lab\nmet_lab.method('m', {'lr': 1})", "line 2: fairseq's flags begin"),
        ("import met_lab\nmet_lab.model('m', {'--lr': 1})", "line 2: the model 'm' needs an"),
        (augmenter("pass").replace("'a'", "'concat'"), "line 2: the augmenter 'concat' already"),
        (augmenter("pass").replace("'a'", "'a+b'"), "'a.b' cannot name a new augmenter"),
        (augmenter("pass").replace("('a')", ""), "line 2: give it a name"),
        (augmenter("pass").replace("n=1", "n"), "the option 'n' needs a default"),
        (augmenter("pass"), "a must give pairs, not None"),
        (augmenter("return []"), "a added no pair"),
        (augmenter("return ['ab']"), r"as pair 1, not \(source, target\)"),
        (augmenter("return [('a', '')]"), "pair 1: the target is empty"),
        (augmenter("return 1 / 0"), "idea.py, line 4: ZeroDivisionError"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_faulty_plugin_gets_one_line(plugin, tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        met_lab.prepare("toy", augment="a", out=tmp_path / "out", plugin=plugin(text))
    assert not (tmp_path / "out").exists()


def test_a_metric_must_stay_from_0_to_1(plugin):
    with pytest.raises(InputError, match="gave 50, not a number"):
        met_lab.score(OUTPUT, plugin=plugin(METRIC.format("m", 50)))


def test_a_missing_plugin_is_named():
    with pytest.raises(InputError, match=r"no plugin nothing\.py"):
        load_plugins("nothing.py")


def test_a_benchmarks_rows_are_part_of_a_run(plugin, tmp_path):
    rows = tmp_path / "rows"
    path = plugin(f"""
import met_lab
@met_lab.benchmark("mine")
def mine():
    return dict.fromkeys(["train", "test"], [(open({str(rows)!r}).read(), "A")])
""")
    folders = set()
    for text in "aba":
        rows.write_text(text)
        folders.add(planned("mine", model="lstm", plugin=path)[0].data_folder)
    assert len(folders) == 2


def test_a_notebooks_own_augmenter_prepares_but_must_be_in_a_file_to_run():
    exec(augmenter("return pairs"), {"__name__": "__main__"})
    assert build_dataset(PrepareOptions(benchmark="toy", augment="a")).training.augmentation
    with pytest.raises(InputError, match="move it to a file"):
        planned("toy", model="lstm", augment="a")


def test_a_module_that_the_user_imported_is_a_plugin(plugin, tmp_path, monkeypatch):
    path = plugin(augmenter("return pairs"), "imported_idea.py")
    monkeypatch.syspath_prepend(tmp_path)
    del sys.modules[__import__("imported_idea").__name__]
    assert planned("toy", model="lstm", augment="a")[0].plugins.prepare == [str(path)]


def test_a_methods_own_flag_goes_to_it_alone(plugin):
    flags = {"--criterion": "label_smoothed_cross_entropy", "--label-smoothing": 0.1}
    path = plugin(f"import met_lab\nmet_lab.method('smoothed', {flags})")
    methods = ["baseline", "smoothed"]
    runs = planned("toy", model="lstm", method=methods, flags="--label-smoothing 0.2", plugin=path)
    assert [run.spec.hyperparameters.get("--label-smoothing") for run in runs] == [None, "0.2"]


def test_an_edit_of_a_helper_counts_and_is_loaded(plugin, tmp_path):
    plugin("from .core import VALUE", "helpers_of_idea/__init__.py")
    path = plugin("from helpers_of_idea import VALUE\n" + METRIC.format("m", "VALUE"))
    for seed, value in enumerate(["0.5", "0.25"]):
        plugin(f"VALUE = {value}", "helpers_of_idea/core.py")
        kept = met_lab.score(OUTPUT, data=TINY, plugin=path, out=tmp_path, name="a", seed=seed)
        assert kept.metrics == {"m": 100 * float(value)}
    assert met_lab.report(tmp_path, metric="m").rows[0]["values"] == [25, 25]
    del METRICS["m"], METRICS.origins["m"]
    with pytest.raises(InputError, match="scored by different code for m"):
        met_lab.report(tmp_path, metric="m")


def test_a_plugin_beside_our_packages_does_not_count_them(plugin):
    plugin("", "met_lab/__init__.py")
    load_plugins(path := plugin(METRIC.format("m", 1)))
    assert METRICS.origins["m"].files() == [path]


def test_tuples_and_paths_reach_the_preparing_process(plugin, tmp_path):
    options = "span: tuple[int, int] = (1, 2), table: Path | None = None"
    path = plugin("from pathlib import Path\n" + augmenter("pass").replace("n=1", options))
    recipe = plugin("grids:\n- {augment: a, a.table: t.txt, a.span: '1,3'}", "there/grid.yaml")
    table = plugin("", "there/t.txt")
    (run,) = planned("toy", model="lstm", recipe=recipe, plugin=path)
    given = dict(word.split("=") for word in run.prepare_command() if word.startswith("a."))
    passed = PrepareOptions.of({"benchmark": "toy", "augment": "a", **given})
    assert passed.for_augmenter("a") == {"span": (1, 3), "table": table}
