"""Each correction of fairseq: the right result with it, and the fault without it."""

import argparse
import json
import re

import pytest
import torch
from fairseq import checkpoint_utils, options
from fairseq.data import data_utils
from fairseq.dataclass.utils import convert_namespace_to_omegaconf
from fairseq.models.ema.ema import EMA
from fairseq.optim.amp_optimizer import AMPOptimizer
from fairseq.tasks.translation import TranslationTask
from fairseq.trainer import Trainer

import met_lab
from met_plugin.criterions.met import MetCriterion
from tests.end_to_end.forked import forked
from tests.helpers import FORMAT_1, TINY, logged, tiny, words
from tests.met_plugin.building import batch_of, build, stock

pytestmark = pytest.mark.end_to_end

MODEL = FORMAT_1 / "met_lstm.pt"
TRAIN = f"{tiny('met_lstm')} --criterion met --optimizer adam --batch-size 16 --num-workers 0"


def undo(owner, name):
    return lambda: setattr(owner, name, stock(owner, name))


@pytest.fixture
def train(tmp_path):
    def train(*flags, **settings):
        return forked("train", TINY, TRAIN, "--log-format json", *flags, cwd=tmp_path, **settings)

    return train


def test_no_command_drops_the_last_rows_of_a_stock_task(train, tmp_path):
    def rows(before):
        trained = train(
            "--max-epoch 1 --no-save --skip-invalid-size-inputs-valid-test", before=before
        ).output
        (epoch,) = logged(trained, "train")
        decoded = forked("generate", TINY, "--max-len-b 1 --path", MODEL, before=before).output
        seen = round(float(epoch["train_bsz"]) * int(epoch["train_num_updates"]))
        return seen, decoded.count("\nH-")

    assert rows(lambda: None) == (77, 15)
    has_the_fault = stock(data_utils, "batch_by_size") is not data_utils.batch_by_size
    assert (rows(undo(data_utils, "batch_by_size")) != (77, 15)) == has_the_fault


def test_long_training_rows_are_refused_not_skipped(train):
    flags = "--max-target-positions 9 --disable-validation --max-update 1 --no-save"
    assert " training pairs are too long" in train(flags, check=False).output
    assert "will be skipped" in train(flags, before=undo(Trainer, "get_train_iterator")).output


def endless_output(task, **caps):
    built = build(tiny("met_lstm"), task=task)
    built.model.eval().decoder.core.output.bias.data[5] = 100
    generator = built.task.build_generator([built.model], argparse.Namespace(beam=1, **caps))
    ((best,),) = built.task.inference_step(generator, [built.model], batch_of(built.task, [0]))
    return len(best["tokens"]) - 1


@pytest.mark.parametrize(("task", "cap"), [("scan", 200), ("cogs", 1023), ("translation", 1023)])
def test_decoding_passes_fairseqs_cap_and_says_when_it_cuts(task, cap, caplog):
    assert endless_output(task) == cap
    assert f"1 outputs were cut at the cap of {cap} tokens" in caplog.text


def test_fairseq_alone_cuts_at_200_tokens_without_a_word(monkeypatch, caplog):
    name = "build_generator"
    monkeypatch.setattr(TranslationTask, name, stock(TranslationTask, name))
    assert (endless_output("translation"), "cut" in caplog.text) == (200, False)


def test_a_cap_of_200_that_was_asked_for_stays():
    flags = words(TINY, "--max-len-b 200")
    args = options.parse_args_and_arch(options.get_generation_parser(), flags)
    assert endless_output("cogs", max_len_a=args.max_len_a, max_len_b=args.max_len_b) == 200


def test_diverse_beam_search_takes_any_rows():
    built = build(tiny("met_lstm"))
    flags = argparse.Namespace(beam=2, diverse_beam_groups=2, min_len=3, max_len_b=3)
    generator = built.task.build_generator([built.model], flags)
    assert len(built.task.inference_step(generator, [], batch_of(built.task, [50, 60]))) == 2
    if hasattr(generator.search, "group_overlap"):
        with pytest.raises(IndexError):
            generator.generate([built.model], batch_of(built.task, [50, 60]))


def test_bf16_is_no_tpu(train):
    flags = "--bf16 --max-update 1 --no-save"
    assert "done training" in train(flags).output
    assert train(flags, before=undo(options, "parse_args_and_arch"), check=False).returncode


def test_a_batch_is_never_skipped_for_lack_of_memory(train):
    def fail_once():
        forward = MetCriterion.forward

        def failing(*args):
            MetCriterion.forward = forward
            raise RuntimeError("CUDA out of memory. Tried to allocate 2 GiB")

        MetCriterion.forward = failing

    flags = "--task scan --max-epoch 1 --no-save"
    last_line = train(flags, before=fail_once, check=False).output.splitlines()[-1]
    assert re.match("error: out of memory; lower --batch-size", last_line)
    skipping = train(flags, before=lambda: (fail_once(), undo(Trainer, "train_step")()))
    assert logged(skipping.output, "train")[0]["train_num_updates"] == "4"


def test_fp16_survives_an_overflow_on_a_cpu(train):
    flags = "--fp16 --fp16-init-scale 65536 --max-update 1 --no-save"
    assert "overflow detected" in train(flags).output
    assert train(flags, before=undo(Trainer, "train_step"), check=False).returncode


def amp_step(flags=""):
    """How far plain SGD at rate 1 moves a weight whose gradient is 0.5; and the scaler."""
    arguments = words(TINY, tiny("met_lstm"), "--optimizer sgd --lr 1 --amp", flags)
    cfg = convert_namespace_to_omegaconf(
        options.parse_args_and_arch(options.get_training_parser(), arguments)
    )
    weight = torch.nn.Parameter(torch.zeros(1))
    optimizer = AMPOptimizer.build_optimizer(cfg, [weight])
    optimizer.backward(0.5 * weight.sum())
    optimizer.clip_grad_norm(5)
    TranslationTask.optimizer_step(None, optimizer, None, 0)
    return -weight.item(), optimizer.scaler


@pytest.fixture
def cpu_scaler(monkeypatch):
    monkeypatch.setattr(torch.cuda.amp, "GradScaler", lambda **k: torch.amp.GradScaler("cpu", **k))


def test_amp_unscales_once(cpu_scaler, monkeypatch):
    assert amp_step()[0] == 0.5
    monkeypatch.setattr(AMPOptimizer, "step", stock(AMPOptimizer, "step"))
    assert amp_step()[0] == 0.5 / 128


def test_amp_heeds_its_flags(cpu_scaler, monkeypatch):
    def scale_and_window():
        _, scaler = amp_step("--amp-init-scale 4 --amp-scale-window 9")
        return scaler.get_scale(), scaler.get_growth_interval()

    assert scale_and_window() == (4, 9)
    monkeypatch.setattr(AMPOptimizer, "__init__", stock(AMPOptimizer, "__init__"))
    assert scale_and_window() == (128, 4)


def test_a_checkpoint_with_a_namespace_and_bleus_counts_resumes(tmp_path):
    bleu = json.dumps({"beam": 1, "max_len_b": 3})
    common = TINY, tiny("lstm"), "--optimizer adam --batch-size 16 --num-workers 0"

    def resume(updates, **settings):
        flags = f"--eval-bleu --eval-bleu-args '{bleu}' --max-update {updates}"
        return forked("train", *common, flags, cwd=tmp_path, **settings)

    resume(1)
    assert "Loaded checkpoint" in resume(2).output
    if torch.__version__ >= "2.6":
        assert resume(3, before=torch.serialization.clear_safe_globals, check=False).returncode


def test_a_resumed_average_is_that_of_an_unbroken_run(train, tmp_path):
    def average(folder, *stops, **settings):
        for stop in stops:
            flags = f"--store-ema --ema-decay 0.5 --ema-update-freq 2 --max-update {stop}"
            train(flags, "--save-dir", folder, **settings)
        state = torch.load(tmp_path / folder / "checkpoint_last.pt")
        return state["extra_state"]["ema"]["decoder.core.output.weight"]

    unbroken = average("a", 4)
    assert torch.equal(average("b", 3, 4), unbroken)
    assert not torch.equal(average("c", 3, 4, before=undo(EMA, "step")), unbroken)


def test_an_average_that_would_hardly_move_gets_a_warning(train):
    assert "100% the weights before training" in train("--store-ema --max-update 1").output
    flags = "--store-ema --ema-start-update 2 --max-update 3 --save-dir other"
    assert "weights before training" not in train(flags).output


def test_a_checkpoint_is_not_silently_read_with_other_scales(tmp_path):
    def tuned(*flags):
        source = "--finetune-from-model", FORMAT_1 / "met_transformer.pt"
        common = tiny("met_transformer"), "--optimizer adam --batch-size 16 --max-update 1"
        return forked(
            "train", TINY, *common, "--no-save", *source, *flags, cwd=tmp_path, check=False
        )

    assert "was trained with" not in tuned().output
    refused, warned = tuned("--output-pace 0.1"), tuned("--embed-scale 3")
    assert refused.returncode and "trained with --output-pace 1.0, not 0.1" in refused.output
    assert not warned.returncode and "--embed-scale 1.0, not 3.0" in warned.output


def test_a_frozen_decoder_embedding_stays_and_cannot_be_thawed_under_its_optimizer(tmp_path):
    def train(*flags):
        common = tiny("embedding_attention_lstm"), "--optimizer adam --lr 0.01 --batch-size 16"
        return forked("train", TINY, *common, *flags, cwd=tmp_path, check=False)

    source = FORMAT_1 / "embedding_attention_lstm.pt"
    train("--decoder-freeze-embed --max-update 2 --weight-decay 0.1 --finetune-from-model", source)
    before, after = (
        torch.load(path)["model"] for path in (source, tmp_path / "checkpoints/checkpoint_last.pt")
    )
    for side, stays in (("decoder", True), ("encoder", False)):
        name = f"{side}.core.embed.weight"
        assert torch.equal(before[name], after[name]) == stays
    refused = train("--max-update 3")
    assert refused.returncode and "trained with --decoder-freeze-embed" in refused.output
    assert not train("--max-update 3 --reset-optimizer").returncode


def test_overrides_do_not_silently_change_the_scales(tmp_path, caplog):
    state = torch.load(FORMAT_1 / "met_transformer.pt")
    state["cfg"]["model"]["output_pace"] = 0.5
    torch.save(state, tmp_path / "paced.pt")

    def loaded(**overrides):
        path = str(tmp_path / "paced.pt")
        return checkpoint_utils.load_checkpoint_to_cpu(path, overrides)["cfg"]["model"]

    assert loaded(dropout=0.3, output_pace=0.5).dropout == 0.3
    assert "was trained with" not in caplog.text
    assert loaded(embed_scale=3).embed_scale == 3
    assert "--embed-scale 1.0, not 3" in caplog.text
    with pytest.raises(SystemExit, match=r"--output-pace 0\.5, not 1"):
        loaded(output_pace=1)


def test_an_average_starts_from_a_checkpoint_that_has_none(train, tmp_path):
    flags = "--store-ema --max-update 1 --lr 0 --finetune-from-model", MODEL
    assert train(*flags, before=undo(Trainer, "load_checkpoint"), check=False).returncode
    train(*flags)
    average = torch.load(tmp_path / "checkpoints/checkpoint_last.pt")["extra_state"]["ema"]
    for name, weight in torch.load(MODEL)["model"].items():
        if weight.is_floating_point():
            torch.testing.assert_close(average[name], weight)


@pytest.mark.parametrize(
    ("flags", "outcome"),
    [
        ("--score-reference", "made with --score-reference"),
        ("--prefix-size 2", "made with --prefix-size"),
        ("--post-process sentencepiece", "made with --post-process"),
        ("--beam 1 --sampling --retain-dropout", "|search:sampled+dropout|"),
        ("--beam 1 --task scan --met-decoder balanced", "|search:balanced|"),
        ("--beam 3 --nbest 3", "|beam:3|version:"),
    ],
)
def test_met_score_learns_how_an_output_was_made(tmp_path, flags, outcome):
    common = "--max-len-b 5 --num-workers 0 --results-path . --path", MODEL
    forked("generate", TINY, *common, flags, cwd=tmp_path)
    try:
        found = met_lab.score(tmp_path / "generate-test.txt", data=TINY, brief=True).signature
    except met_lab.InputError as error:
        found = str(error)
    assert outcome in found


def test_a_diverged_model_is_named_as_the_cause_in_training_and_in_decoding(train, tmp_path):
    checkpoint = torch.load(MODEL, weights_only=False)
    checkpoint["model"]["decoder.core.output.bias"].fill_(float("nan"))
    torch.save(checkpoint, broken := tmp_path / "broken.pt")
    decoded = forked("generate", TINY, "--max-len-b 3 --beam 1 --path", broken, check=False)
    trained = train("--max-update 1 --finetune-from-model", broken, check=False)
    for failed in (decoded, trained):
        assert failed.returncode and failed.output.endswith("has diverged; lower --lr\n")


def test_an_lstm_can_freeze_the_embeddings_of_each_side(train, tmp_path):
    before = torch.load(MODEL, weights_only=False)["model"]
    for frozen in ("encoder", "decoder"):
        flags = f"--{frozen}-freeze-embed --max-update 1 --lr 0.01 --save-dir {frozen}"
        train(flags, "--finetune-from-model", MODEL)
        after = torch.load(tmp_path / frozen / "checkpoint_last.pt")["model"]
        same = [name for name in after if ".embed." in name and before[name].equal(after[name])]
        assert same == [f"{frozen}.core.embed.weight"]
