"""The process behind `met gpu-check`: DATA OUT. Without a GPU, it runs the GPU's code on a CPU."""

import json
import logging
import os
import string
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from fairseq import options, tasks, utils
from fairseq.dataclass.utils import convert_namespace_to_omegaconf
from fairseq.trainer import Trainer

from met_plugin.criterions import consistency
from met_plugin.processes import memory
from met_torch.device import REHEARSE_GPU, has_bf16

Figures = dict[str, Any]
Check = tuple[str, Callable[[], Figures]]

_ON_GPU = torch.cuda.is_available()
_SIZE = "" if _ON_GPU else "_small"
_COPYING = "--dropout 0 --lexicon-copy --word-dropout 0"
_MODELS = {
    "transformer": f"--arch met_transformer{_SIZE} --dropout 0",
    "lstm": f"--arch met_lstm{_SIZE} --dropout 0",
    "embedding attention": f"--arch embedding_attention_lstm{_SIZE} --embedding-noise 0",
    "copying transformer": f"--arch met_transformer_small {_COPYING}",
    "copying lstm": f"--arch met_lstm_small {_COPYING}",
}
_CRITERIONS = "cross_entropy", "met", "met_meta", "maml --met-weight 1"
_PRECISIONS = "--fp16 --fp16-init-scale 4", "--bf16", "--amp", "--met-bf16"
# With this epsilon and clipping, gradients that are too small would show.
_USUAL = """--task met_translation --optimizer adam --lr 1e-3 --adam-eps 1e-2 --clip-norm 5
    --batch-size 128 --distributed-world-size 1"""


def _trainer(data: Path, flags: str) -> Any:
    words = [str(data), *_USUAL.split(), *flags.split()]
    cfg = convert_namespace_to_omegaconf(
        options.parse_args_and_arch(options.get_training_parser(), words)
    )
    torch.manual_seed(0)
    task = tasks.setup_task(cfg.task)
    model, criterion = task.build_model(cfg.model), task.build_criterion(cfg.criterion)
    task.load_dataset("train")
    return Trainer(cfg, task, model, criterion)


def _batch(trainer: Any, size: int = 12) -> dict[str, Any]:
    pairs = trainer.task.dataset("train")
    sample = pairs.collater([pairs[row] for row in range(size)]) | {"epoch": 1, "lr": 1e-3}
    return utils.move_to_cuda(sample) if trainer.cuda else sample


def _gradient(trainer: Any, sample: dict[str, Any]) -> torch.Tensor:
    # transformers may replace layers whenever the mode changes, as it does after a validation.
    trainer.model.eval().train().zero_grad()
    trainer.criterion(trainer.model, sample)[0].backward()
    return torch.cat([w.grad.flatten() for w in trainer.model.parameters() if w.grad is not None])


def same_gradient(data: Path, flags: str) -> Figures:
    """Compare with the CPU's own path in float64. The bound allows for cuDNN's TF32."""
    on_cpu, on_device = _trainer(data, f"{flags} --cpu"), _trainer(data, flags)
    on_cpu.model.double()
    # The two devices would draw different dropout, so there is none.
    with mock.patch.object(consistency, "check_passes_differ"):
        with mock.patch.dict(os.environ, {REHEARSE_GPU: ""}):
            expected = _gradient(on_cpu, _batch(on_cpu))
        found = _gradient(on_device, _batch(on_device)).cpu()
    error = float((found - expected).norm() / expected.norm())
    return {"passed": error < 0.01, "gradient_error": error}


def _progress(data: Path, flags: str) -> float:
    trainer = _trainer(data, flags)
    sample = _batch(trainer)
    before = trainer.valid_step(sample)["loss"]
    for _ in range(8):
        trainer.train_step([sample])
    with torch.no_grad():
        after = trainer.valid_step(sample)["loss"]
    return float(before - after)


def same_progress(data: Path, flags: str, change: str, tolerance: float) -> Figures:
    share = _progress(data, f"{flags} {change}") / _progress(data, flags)
    return {"passed": abs(share - 1) < tolerance, "share_of_progress": share}


def never_waits(data: Path, flags: str) -> Figures:
    trainer = _trainer(data, flags)
    sample = _batch(trainer)
    _gradient(trainer, sample)
    torch.cuda.set_sync_debug_mode("error")
    try:
        gradient = _gradient(trainer, sample)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    return {"passed": bool(gradient.isfinite().all())}


def speed(data: Path, flags: str) -> Figures:
    trainer, updates = _trainer(data, flags), 30 if _ON_GPU else 1
    sample = _batch(trainer, 128)
    trainer.train_step([sample])
    start = time.perf_counter()
    losses = [trainer.train_step([sample])["loss"] for _ in range(updates)]
    seconds = (time.perf_counter() - start) / updates
    return {"passed": bool(torch.tensor(losses).isfinite().all()), "seconds_an_update": seconds}


def fits_the_estimate(data: Path, flags: str) -> Figures:
    """Compare the estimate with a GPU's peak, or on a CPU with what the forward pass keeps."""
    on_cpu = _trainer(data, f"{flags} --cpu")
    estimate = memory.bytes_for_training(
        on_cpu.task, on_cpu.model, on_cpu.criterion, on_cpu.cfg.dataset
    )
    trainer = _trainer(data, flags)
    sample = memory.worst_batch(trainer.task.dataset("train"), trainer.cfg.dataset.batch_size)
    if _ON_GPU:
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
        for _ in range(2):
            trainer.train_step([sample])
        # torch does not count CUDA's own share, which is at least about half of our allowance.
        used = torch.cuda.max_memory_reserved() + memory.CONTEXT_BYTES / 2
    else:
        used = memory.kept_for_backward(trainer.model, trainer.criterion, sample)
        used += memory.CONTEXT_BYTES
    return {"passed": used <= estimate, "bytes_used": used, "bytes_estimated": estimate}


def _save_a_tiny_llama(folder: Path) -> None:
    import transformers

    # These two stand for a space and a line break.
    pieces = ["<|endoftext|>", "\u0120", "\u010a", *string.ascii_letters, *string.punctuation]
    shape = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
    config = transformers.LlamaConfig(
        vocab_size=len(pieces), num_hidden_layers=2, initializer_range=0.3, **shape
    )
    transformers.LlamaForCausalLM(config).save_pretrained(folder)
    transformers.GPT2Tokenizer({p: at for at, p in enumerate(pieces)}, []).save_pretrained(folder)


def _save_a_tiny_t5(folder: Path) -> None:
    import transformers

    pieces = ["<pad>", "</s>", "<unk>", "\u2581", *string.ascii_letters, *string.digits]
    shape = {"d_model": 32, "d_kv": 8, "d_ff": 32, "num_layers": 1, "num_heads": 4}
    config = transformers.T5Config(
        vocab_size=len(pieces), dropout_rate=0.0, decoder_start_token_id=0, **shape
    )
    transformers.T5ForConditionalGeneration(config).save_pretrained(folder)
    transformers.T5Tokenizer([(p, -1.0) for p in pieces], extra_ids=0).save_pretrained(folder)


def _checks_of_pretrained_models(data: Path) -> Iterator[Check]:
    t5, llama = data.with_name("t5"), data.with_name("llama")
    _save_a_tiny_t5(t5)
    _save_a_tiny_llama(llama)
    models = {"T5": t5, "Llama": llama, "Llama with LoRA": f"{llama} --lora-rank 2"}
    # With a large inner step, a wrong second derivative shows.
    criterions = {"met": "met --met-loss sum-word", "maml": "maml --meta-lr 0.01"}
    for name, model in models.items():
        for method, criterion in criterions.items():
            flags = f"--arch pretrained --pretrained {model} --criterion {criterion}"
            yield f"gradient: {name}, {method}", partial(same_gradient, data, flags)


def checks(data: Path) -> Iterator[Check]:
    for name, model in _MODELS.items():
        for criterion in _CRITERIONS:
            loss = "" if criterion == "cross_entropy" else "--met-loss sum-word"
            flags = f"{model} --criterion {criterion} {loss}"
            yield f"gradient: {name}, {criterion}", partial(same_gradient, data, flags)
        flags = f"{model} --criterion consistency"
        yield f"gradient: {name}, consistency", partial(same_gradient, data, flags)
        met = f"{model} --criterion met"
        for precision in _PRECISIONS:
            # A CPU's half precision says nothing of a card's, and may be very slow.
            if _ON_GPU and (has_bf16(True) or "bf16" not in precision):
                yield f"{precision}: {name}", partial(same_progress, data, met, precision, 0.3)
        yield f"fused Adam: {name}", partial(same_progress, data, met, "--use-old-adam", 0.02)
        if _ON_GPU:
            yield f"no waiting: {name}", partial(never_waits, data, met)
        yield f"speed: {name}, met", partial(speed, data, met)
    for criterion in ("met", "maml", "consistency"):
        flags = f"--arch met_transformer{_SIZE} --criterion {criterion}"
        yield f"memory: transformer, {criterion}", partial(fits_the_estimate, data, flags)
    if find_spec("transformers"):
        yield from _checks_of_pretrained_models(data)


def main() -> None:
    data, out = map(Path, sys.argv[1:])
    os.environ[REHEARSE_GPU] = "1"
    logging.disable(logging.WARNING)
    found = {}
    for name, check in checks(data):
        try:
            found[name] = check()
        except (Exception, SystemExit) as error:  # The other checks may still tell something.
            found[name] = {"passed": False, "error": f"{type(error).__name__}: {error}"[:500]}
        print(f"{name}: {'passed' if found[name]['passed'] else 'FAILED'}", flush=True)
    out.write_text(json.dumps(found))
