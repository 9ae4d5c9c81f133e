"""What fairseq's users do with any model, done with ours."""

import argparse
import shutil
import sys

import pytest
import torch
from fairseq import checkpoint_utils
from fairseq.models import BaseFairseqModel
from fairseq.sequence_generator import SequenceGenerator

from tests.end_to_end.forked import forked
from tests.helpers import FORMAT_1, OUR_MODELS, PLUGIN, ROOT, TINY, logged, run, tiny
from tests.met_plugin.building import NO_RANDOMNESS, batch_of, build

pytestmark = pytest.mark.end_to_end

TRAIN = f"{tiny('met_lstm')} --optimizer adam --lr 1e-3 --batch-size 16 --log-format json"


def loaded(path):
    (model,), _, task = checkpoint_utils.load_model_ensemble_and_task(
        [str(path)], {"data": str(TINY)}
    )
    task.load_dataset("valid")
    return model.eval(), task


@pytest.mark.parametrize("precision", [torch.float32, torch.float16])
def test_checkpoints_can_be_averaged_and_still_know_their_dictionaries(tmp_path, precision):
    state = torch.load(FORMAT_1 / "met_lstm.pt")
    weights = loaded(FORMAT_1 / "met_lstm.pt")[0].to(precision).state_dict()
    state["model"] = {name: (w + w + w).div_(3) for name, w in weights.items()}
    torch.save(state, tmp_path / "average.pt")
    loaded(tmp_path / "average.pt")
    state["model"]["dictionary_checksums"] = 1 - state["model"]["dictionary_checksums"]
    torch.save(state, tmp_path / "other.pt")
    with pytest.raises(SystemExit, match="other dictionaries"):
        loaded(tmp_path / "other.pt")


def test_checkpoints_of_format_1_can_be_averaged_in_floats(tmp_path):
    state = torch.load(FORMAT_1 / "met_lstm.pt")
    state["model"] = {name: (w + w + w) / 3 for name, w in state["model"].items()}
    torch.save(state, tmp_path / "average.pt")
    assert loaded(tmp_path / "average.pt")[0].dictionary_checksums.numel() == 64


def test_a_stored_average_lags_the_weights_and_decodes(tmp_path):
    forked("train", TINY, TRAIN, "--store-ema --ema-decay 0.5 --max-update 3", cwd=tmp_path)
    path = tmp_path / "checkpoints/checkpoint_last.pt"
    state, name = torch.load(path), "decoder.core.output.bias"
    assert not torch.equal(state["extra_state"]["ema"][name], state["model"][name])
    torch.save(checkpoint_utils.load_ema_from_checkpoint(str(path)), tmp_path / "average.pt")
    loaded(tmp_path / "average.pt")


@pytest.mark.parametrize("arch", OUR_MODELS)
def test_the_hub_gives_attention(arch):
    hub = BaseFairseqModel.from_pretrained(str(FORMAT_1), f"{arch}.pt", str(TINY)).eval()
    best = hub.generate(hub.encode("walk twice"), beam=2, max_len_b=5)[0]
    assert best["attention"].shape == (3, len(best["tokens"]))
    torch.testing.assert_close(best["attention"].sum(0), torch.ones(len(best["tokens"])))


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")
@pytest.mark.parametrize("arch", OUR_MODELS)
def test_a_scripted_model_gives_the_same_logits_and_outputs(arch, tmp_path):
    model, task = loaded(FORMAT_1 / f"{arch}.pt")
    sample = batch_of(task, range(13), "valid")
    torch.jit.script(model).save(str(tmp_path / "model.zip"))
    scripted, _ = torch.jit.load(tmp_path / "model.zip")(**sample["net_input"])
    torch.testing.assert_close(scripted, model(**sample["net_input"])[0], atol=1e-4, rtol=0)

    search = SequenceGenerator([model], task.target_dictionary, beam_size=2, max_len_b=9)
    expected = [beam[0]["score"] for beam in search.forward(sample)]
    found = torch.jit.script(search).forward({"net_input": sample["net_input"]})
    torch.testing.assert_close([beam[0]["score"] for beam in found], expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("arch", OUR_MODELS)
def test_ignore_prefix_size_leaves_out_each_rows_first_token(arch):
    flags = "--criterion label_smoothed_cross_entropy --ignore-prefix-size 1"
    built = build(tiny(arch), NO_RANDOMNESS[arch], flags, as_a_command=True)
    sample = batch_of(built.task)
    loss, _, _ = built.criterion(built.model.train(), sample)
    logits, _ = built.model.eval()(**sample["net_input"])
    expected = torch.nn.functional.cross_entropy(
        logits[:, 1:].transpose(1, 2), sample["target"][:, 1:], ignore_index=1, reduction="sum"
    )
    torch.testing.assert_close(loss, expected)


def test_scoring_references_gives_the_attention_of_decoding_them():
    model, task = loaded(FORMAT_1 / "met_transformer.pt")
    model.make_generation_fast_(need_attn=True)
    sample = batch_of(task, [3], "valid")
    scorer = task.build_generator([model], argparse.Namespace(score_reference=True))
    search = task.build_generator([model], argparse.Namespace(beam=1))
    ((forced,),) = search.generate([model], sample, prefix_tokens=sample["target"])
    ((scored,),) = scorer.generate([model], sample)
    torch.testing.assert_close(scored["attention"], forced["attention"].T, atol=1e-4, rtol=0)


@pytest.mark.parametrize("task", ["scan", "translation"])
def test_shards_take_turns_by_the_epoch(tmp_path, task):
    second = shutil.copytree(TINY, tmp_path / "second")
    (second / "manifest.json").unlink()
    for path in second.glob("valid.*"):
        shutil.copy(path, second / path.name.replace("valid", "train"))
    flags = f"--task {task} --criterion maml --met-weight 1 --meta-lr 0.1 --max-epoch 2 --no-save"
    flags += " --required-batch-size-multiple 1 --num-workers 0"
    done = forked("train", f"'{TINY}:{second}'", TRAIN, flags, cwd=tmp_path)
    assert [epoch["train_num_updates"] for epoch in logged(done.output, "train")] == ["5", "6"]


def test_a_linked_user_dir_loads_after_an_import(tmp_path):
    for name in ("met_plugin", "renamed"):
        (tmp_path / "links" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "links" / name).symlink_to(PLUGIN)
    program = """
import argparse, met_plugin
from fairseq.utils import import_user_module
for name in "met_plugin", "renamed":
    import_user_module(argparse.Namespace(user_dir=f"links/{name}"))
"""
    (tmp_path / "use.py").write_text(f"import sys; sys.path.append({str(ROOT)!r})\n{program}")
    run(ROOT / sys.executable, "use.py", cwd=tmp_path)
