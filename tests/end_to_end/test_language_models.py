"""Fine-tuning a decoder-only model, and LoRA."""

import shutil
from argparse import Namespace
from collections import Counter

import pytest
import torch

import met_lab
import met_plugin
from met_lab.prompting.local import LocalModel
from met_lab.prompting.settings import Settings
from tests.end_to_end.test_pretrained import Built, transformers
from tests.helpers import TINY
from tests.met_plugin.building import batch_of, loss_and_gradient

ROWS = [0, 1, 13, 14]


def texts(sample):
    sides = ((TINY / f"text/test.{side}").read_text().splitlines() for side in ("src", "tgt"))
    pairs = list(zip(*sides, strict=True))
    return [pairs[row] for row in sample["id"]]


@pytest.mark.parametrize("flags", ["", "--lora-rank 2"])
@pytest.mark.parametrize("kind", ["gpt2", "llama", "gemma3", "qwen3_5"])
def test_a_padded_batch_gives_what_transformers_gives_for_each_sentence_alone(saved, kind, flags):
    built = Built(saved[kind], f"--criterion cross_entropy {flags}")
    theirs = transformers.AutoModelForCausalLM.from_pretrained(saved[kind]).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(saved[kind])
    sample = batch_of(built.task, ROWS, "test")
    logits, their_loss = built.model.eval()(**sample["net_input"])[0], 0
    generator = built.task.build_generator([built.model], Namespace(beam=1, max_len_b=12))
    outputs = generator.generate([built.model], sample)
    assert len({len(source) for source, _ in texts(sample)}) > 1
    for row, (source, target) in enumerate(texts(sample)):
        prompt, answer = tokenizer.encode(source + "\n"), tokenizer.encode(target + "\n")
        labels = torch.tensor([[-100] * len(prompt) + answer])
        expected = theirs(torch.tensor([prompt + answer]), labels=labels)
        their_loss += expected.loss.item() * len(answer)
        ours = logits[row, : len(answer), : len(tokenizer)]
        torch.testing.assert_close(
            ours, expected.logits[0, len(prompt) - 1 : -1], atol=1e-4, rtol=0
        )
        greedy = theirs.generate(
            torch.tensor([prompt]), max_new_tokens=12, min_new_tokens=1, eos_token_id=answer[-1]
        )
        assert outputs[row][0]["tokens"][:12].tolist() == greedy[0, len(prompt) :].tolist()
    assert built.criterion(built.model, sample)[0].item() == pytest.approx(their_loss, rel=1e-4)


def test_a_model_whose_cached_step_is_wrong_is_refused(saved, monkeypatch):
    with pytest.raises(SystemExit, match="cannot decode with this model's cache"):
        Built(saved["mamba"])
    monkeypatch.setattr(transformers.DynamicCache, "reorder_cache", lambda *_: None)
    with pytest.raises(SystemExit, match="cannot decode with this model's cache"):
        Built(saved["llama"])


def test_no_layer_is_replaced_by_a_kernel_from_the_hub(saved):
    pytest.importorskip("kernels")
    prompted = LocalModel(Settings(pretrained=str(saved["llama"])), 5)._model
    tuned = [Built(saved[kind]).model.decoder.network for kind in ("llama", "bart")]
    assert not any(network.use_kernels for network in (prompted, *tuned))


def test_a_model_that_lacks_weights_is_refused(saved, tmp_path):
    shutil.copytree(saved["llama"], tmp_path, dirs_exist_ok=True)
    transformers.AutoConfig.from_pretrained(tmp_path, mlp_bias=True).save_pretrained(tmp_path)
    with pytest.raises(SystemExit, match="lacks weights, such as model"):
        Built(tmp_path)


def test_consistency_skips_the_commonest_subwords(saved):
    built = Built(saved["gpt2"], "--criterion consistency")
    commonest = Counter((TINY / "text/train.tgt").read_text().replace("\n", "")).most_common(2)
    skipped = built.criterion._skipped_tokens[-2:].tolist()
    assert built.task.subwords._tokenizer.decode(skipped) == "".join(dict(commonest))


def test_decoding_reads_one_new_token_at_a_time(saved):
    built, widths = Built(saved["llama"]), []
    embeddings = built.model.decoder.network.get_input_embeddings()
    embeddings.register_forward_pre_hook(lambda _, inputs: widths.append(inputs[0].size(1)))
    generator = built.task.build_generator([built.model.eval()], Namespace(beam=2, max_len_b=5))
    generator.generate([built.model], batch_of(built.task, ROWS, "test"))
    assert widths[0] > 1 and set(widths[1:]) == {1}


@pytest.mark.parametrize("criterion", ["met", "met_meta --meta-lr 0.01"])
def test_met_adds_to_the_loss_of_a_decoder_only_model(saved, criterion):
    losses = []
    for weight in (0, 1):
        flags = f"--criterion {criterion} --met-loss avg-word --met-weight {weight} --lora-rank 2"
        built = Built(saved["llama"], flags)
        losses.append(loss_and_gradient(built, batch_of(built.task))[0])
    assert losses[1] > losses[0]


def test_an_adapter_refuses_other_weights_of_the_same_shape(saved, tmp_path):
    state = Built(saved["llama"], "--lora-rank 2").model.state_dict()
    network = transformers.AutoModelForCausalLM.from_pretrained(saved["llama"])
    network.lm_head.weight.detach().mul_(2)
    network.save_pretrained(tmp_path)
    transformers.AutoTokenizer.from_pretrained(saved["llama"]).save_pretrained(tmp_path)
    with pytest.raises(SystemExit, match="pretrained weights"):
        Built(tmp_path, "--lora-rank 2").model.load_state_dict(state)


@pytest.mark.end_to_end
@pytest.mark.parametrize("kind", ["llama", "t5"])
def test_a_run_learns_and_an_adapters_checkpoint_holds_nothing_else(saved, warm, tmp_path, kind):
    (path := tmp_path / "a.tsv").write_text("source\ttarget\n" + "go left\t{ L\ngo up\tU <\n" * 4)
    (result,) = met_lab.run(
        train=path,
        test=path,
        dev_fraction=0,
        model="pretrained",
        pretrained=saved[kind],
        flags="--max-update 100 --lr 0.02 --max-len-b 8 --lora-rank 8 "
        "--save-interval-updates 100 --store-ema",
        out=tmp_path / "out",
    )
    assert result.exact_match == result.metrics["averaged_exact_match"] == 100
    assert "pretraining data was not audited" in str(met_lab.report(result))
    weights = torch.load(result.folder / "checkpoints/checkpoint_last.pt")["model"]
    others = [name for name in weights if not ("lora_" in name or name.endswith(".rows"))]
    assert others == ["dictionary_checksums"]
    exported = met_lab.export(result, out=tmp_path / "model")
    assert met_plugin.load(exported).predict(["go up"]) == ["U <"]
