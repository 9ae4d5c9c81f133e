"""Corrections of decoding."""

from argparse import Namespace
from typing import Any

import torch
from fairseq.data import Dictionary, data_utils
from fairseq.sequence_generator import SequenceGenerator
from fairseq.tasks.translation import TranslationTask
from fairseq_cli import generate

from data_prep.base.matching import FAIRSEQ_LENGTH_CAP, SETTINGS_LINE
from met_plugin.corrections.patching import Function, corrects
from met_plugin.corrections.training import keep_freed_memory
from met_plugin.decoding.search import Search, decoding_a_subset


@corrects(TranslationTask, "build_generator", sign=f'"max_len_b", {FAIRSEQ_LENGTH_CAP}')
def _add_our_search(original: Function, task: Any, *args: Any, **kwargs: Any) -> Any:
    generator = original(task, *args, **kwargs)
    if isinstance(generator, SequenceGenerator):
        generator.met_search = Search(task, generator)
    return generator


@corrects(TranslationTask, "inference_step", sign="generator.generate(")
def _decode_with_our_search(
    original: Function,
    task: Any,
    generator: Any,
    models: Any,
    sample: Any,
    prefix_tokens: Any = None,
    constraints: Any = None,
) -> Any:
    if search := getattr(generator, "met_search", None):
        return search(sample, prefix_tokens=prefix_tokens, constraints=constraints)
    return original(task, generator, models, sample, prefix_tokens, constraints)


@corrects(generate, "_main", sign="Generate {} with beam=")
def _say_how_it_decodes(original: Function, cfg: Any, output_file: Any) -> Any:
    """Print the settings, so that an output that saw the references or was sampled says so."""
    names = "nbest", "score_reference", "prefix_size", "sampling", "retain_dropout", "lm_weight"
    settings = {name: cfg.generation[name] for name in names}
    settings["post_process"] = cfg.common_eval.post_process
    settings["decoder"] = getattr(cfg.task, "met_decoder", "")
    print(f"{SETTINGS_LINE}{settings}", file=output_file)
    # The loop reads these twenty times a sentence, which omegaconf makes a tenth of its time.
    plain = {group: Namespace(**cfg[group]) for group in ("generation", "common_eval")}
    keep_freed_memory()
    with decoding_a_subset(cfg.dataset.gen_subset):
        return original(Namespace(**{**cfg, **plain}), output_file)


@corrects(Dictionary, "string", sign="for i in tensor")
def _spell_quickly(
    original: Function,
    dictionary: Any,
    tensor: Any,
    bpe_symbol: Any = None,
    *more: Any,
    **options: Any,
) -> Any:
    """Turn ids into text in one call. fairseq spends a fifth of decoding on it."""
    is_a_sentence = torch.is_tensor(tensor) and tensor.dim() == 1
    ids = tensor.tolist() if is_a_sentence else tensor
    is_plain = is_a_sentence and not (more or options.keys() & {"separator", "include_eos"})
    if not is_plain or dictionary.unk() in ids or max(ids, default=0) >= len(dictionary):
        return original(dictionary, ids, bpe_symbol, *more, **options)
    left_out = {dictionary.eos(), dictionary.bos(), *(options.get("extra_symbols_to_ignore") or ())}
    text = " ".join([dictionary.symbols[at] for at in ids if at not in left_out])
    return data_utils.post_process(text, bpe_symbol)
