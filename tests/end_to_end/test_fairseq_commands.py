"""The stock commands, each in a process of its own."""

import json
import re
import shutil
import sys

import pytest

from tests.helpers import PLUGIN, ROOT, SAMPLES, TINY, fairseq, logged, run, tiny

pytestmark = pytest.mark.end_to_end

ADAM = "--optimizer adam --batch-size 16 --log-format json --no-epoch-checkpoints --cpu"
BY_EXACT_MATCH = "--best-checkpoint-metric exact_match --maximize-best-checkpoint-metric"


@pytest.fixture(scope="module")
def moved(tmp_path_factory):
    """A model trained with MET, after its checkpoint, its data and the plugin have all moved."""
    old, new = tmp_path_factory.mktemp("old"), tmp_path_factory.mktemp("new")
    shutil.copytree(TINY, old / "data")
    (old / "met_plugin").symlink_to(PLUGIN)
    flags = "--task scan --arch met_transformer_small --criterion met --lr 3e-3 --max-update 700"
    # With a constant rate, the last weights depend on how the CPU rounds.
    flags += " --lr-scheduler polynomial_decay --total-num-update 700 --warmup-updates 20"
    flags += " --validate-interval 20 --save-interval 20 --num-workers 0"
    run("fairseq-train data --user-dir met_plugin", flags, ADAM, BY_EXACT_MATCH, cwd=old)
    shutil.move(old / "data", new / "data")
    shutil.move(old / "checkpoints/checkpoint_last.pt", new / "model.pt")
    shutil.rmtree(old)
    return new


def test_the_model_learns_and_validation_the_scorer_and_met_score_agree(moved):
    data, model = moved / "data", ("--path", moved / "model.pt")
    flags = "--task scan --batch-size 4 --log-format json --valid-subset test"
    done = fairseq("validate", data, *model, flags)
    validated = float(logged(done.stdout + done.stderr, "test")[-1]["test_exact_match"])

    output = moved / "generate.txt"
    flags = "--task scan --beam 1 --scoring exact_match"
    output.write_text(fairseq("generate", data, *model, flags).stdout)
    assert "<<unk>>" in output.read_text()
    scorer = re.search(r"exact_match = [\d.]+ \((\d+)/15\)", output.read_text())
    alone, with_data = (
        json.loads(run("met score --json", output, *more).stdout) for more in ([], ["--data", data])
    )
    assert alone["correct"] == with_data["correct"] == int(scorer[1])
    assert validated == pytest.approx(with_data["exact_match"], abs=1e-3)
    # 13 of the 15 rows have only known words; none of them is in the training set.
    assert with_data["correct"] >= 9
    assert with_data["by"]["case"]["unknown"]["correct"] < 2


def test_beam_search_and_interactive_need_no_task(moved):
    flags = "--beam 3 --nbest 2 --buffer-size 2 --batch-size 2 --print-alignment hard"
    sentences = "look twice\nrun opposite left twice\n"
    done = fairseq(
        "interactive", moved / "data", "--path", moved / "model.pt", flags, input=sentences
    )
    outputs = re.findall(r"^H-\d\t.*\t(.*)", done.stdout, re.MULTILINE)
    assert outputs[::2] == ["LOOK LOOK", "LEFT LEFT RUN LEFT LEFT RUN"]


def test_bare_torch_load_and_from_pretrained(moved):
    program = f"""
import torch
assert torch.load("model.pt", weights_only=True)["cfg"]["criterion"]["_name"] == "met"
from fairseq.models import BaseFairseqModel
hub = BaseFairseqModel.from_pretrained(".", "model.pt", "data", user_dir={str(PLUGIN)!r})
print(hub.eval().translate("look twice", beam=1))
"""
    (moved / "use.py").write_text(program)
    assert run(ROOT / sys.executable, "use.py", cwd=moved).stdout.splitlines()[-1] == "LOOK LOOK"


def test_met_attention_draws_a_picture(moved):
    picture = moved / "attention.png"
    done = run(
        "met attention", moved / "model.pt", "'run twice' --data", moved / "data", "--out", picture
    )
    assert "run twice -> RUN RUN" in done.stdout
    assert picture.read_bytes().startswith(b"\x89PNG")


def test_a_stock_lstm_and_task_on_a_plain_folder_train_resume_and_decode(tmp_path):
    data = tmp_path / "plain"
    prefixes = [
        p for name in ("train", "valid", "test") for p in (f"--{name}pref", TINY / "text" / name)
    ]
    run("fairseq-preprocess -s src -t tgt", *prefixes, "--destdir", data, "--user-dir", PLUGIN)
    for updates in (3, 7):
        flags = f"--criterion met --max-update {updates} --log-interval 1"
        done = fairseq("train", data, tiny("lstm"), ADAM, flags, cwd=tmp_path)
    steps = logged(done.stdout + done.stderr, "train_inner")
    assert [step["num_updates"] for step in steps] == ["4", "5", "6", "7"]
    assert {"nll", "ul", "p_negative"} <= steps[0].keys()

    # The stock task of some builds drops 7 of the 15 rows; no score may come of that.
    flags = "--path checkpoints/checkpoint_last.pt --max-len-b 5 --scoring exact_match"
    done = fairseq("generate", data, flags, cwd=tmp_path)
    (tmp_path / "output.txt").write_text(done.stdout)
    scored = run("met score output.txt --data", TINY, cwd=tmp_path, check=False)
    if done.stdout.count("\nH-") == 15:
        assert "/15)" in scored.stdout
    else:
        assert "drop up to 7 rows" in done.stdout + done.stderr
        assert "--task met_translation" in scored.stderr


def test_hydra_train_uses_the_shipped_yaml_and_the_small_sizes(tmp_path):
    import torch

    run(
        "fairseq-hydra-train --config-name scan_met --config-dir",
        ROOT / "examples/hydra",
        f"'common.user_dir={PLUGIN}' 'task.data={TINY}' 'checkpoint.save_dir={tmp_path}'",
        "optimization.max_update=2 criterion._name=met_meta",
        cwd=tmp_path,
    )
    weights = torch.load(tmp_path / "checkpoint_best.pt")["model"]
    assert weights["encoder.core.embed.weight"].size(1) == 64
    done = fairseq(
        "generate", TINY, "--task scan --max-len-b 3 --path", tmp_path / "checkpoint_best.pt"
    )
    assert "Generate test" in done.stdout


def test_a_refusal_is_one_line_without_a_traceback(tmp_path):
    done = fairseq(
        "train", SAMPLES, "--task scan", tiny("met_lstm"), ADAM, cwd=tmp_path, check=False
    )
    assert done.returncode == 1
    assert "has no dictionaries" in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr
