"""Flags with which fairseq would crash, or give another result than the one asked for."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch
from fairseq.criterions import CRITERION_REGISTRY

from met_plugin.command_line.call import Call
from met_plugin.tasks.met_translation import scores_of

_STOCK_CRITERIONS_THAT_FIT = (
    "cross_entropy",
    "label_smoothed_cross_entropy",
    "label_smoothed_cross_entropy_with_alignment",
    "label_smoothed_cross_entropy_with_rdrop",
)
_AT_LEAST_ONE = """--beam --nbest --batch-size --batch-size-valid --max-tokens --max-tokens-valid
    --log-interval --save-interval --validate-interval --required-batch-size-multiple
    --required-seq-len-multiple --max-output-length --max-len-b --update-freq"""


def first_refusal(call: Call) -> str | None:
    own = {"train": _in_training, "validate": lambda _: ()}.get(call.command, _in_decoding)
    return next((reason for check in (_in_any, own) for reason in check(call)), None)


def _symbols(dictionary: Path) -> list[bytes]:
    return [line.split()[0] for line in dictionary.read_bytes().splitlines() if line.split()]


def _in_any(call: Call) -> Iterator[str]:
    args = call.args
    for flag in call.among(_AT_LEAST_ONE):
        value = getattr(args, flag[2:].replace("-", "_"))
        lowest = min(value) if isinstance(value, list) else int(value)
        if lowest < 1 and not (flag == "--max-len-b" and args.max_len_a):
            yield f"{flag} must be 1 or more, not {lowest}"
    if args.tpu and not find_spec("torch_xla"):
        yield "--tpu needs torch_xla, which is not installed"
    if args.pipeline_model_parallel or args.model_parallel_size > 1:
        yield "--pipeline-model-parallel and --model-parallel-size need a model built for them"
    if call.command != "generate" and not torch.cuda.is_available():
        spawns = args.distributed_init_method or args.distributed_world_size > 1
        if spawns and not args.distributed_no_spawn:
            yield (
                "--distributed-world-size and --distributed-init-method start a process for each "
                "GPU, and there is none; see examples/several_gpus.sh"
            )
    if args.num_batch_buckets and not np.__version__.startswith("1."):
        yield "--num-batch-buckets crashes in fairseq under NumPy 2"
    first, *shards = call.folders
    for shard in shards:
        for ours in first.glob("dict.*.txt"):
            theirs = shard / ours.name
            if theirs.exists() and _symbols(theirs) != _symbols(ours):
                yield (
                    f"{theirs} differs from {ours}, by which fairseq reads every shard; binarize "
                    "them with one --srcdict and --tgtdict"
                )


def _validation_metrics(call: Call) -> list[str]:
    args = call.args
    logged = {
        "loss": True,
        "ppl": True,
        "nll_loss": args.criterion != "cross_entropy" or args.sentence_avg,
        "nll": args.criterion in ("met", "met_meta", "maml", "consistency"),
        **dict.fromkeys(scores_of(call.folders[0]), call.our_task),
        "bleu": args.eval_bleu,
        "accuracy": getattr(args, "report_accuracy", False),
    }
    return [name for name, is_logged in logged.items() if is_logged]


def _in_training(call: Call) -> Iterator[str]:
    args, model = call.args, call.model_package
    criterion = CRITERION_REGISTRY[args.criterion].__module__.split(".")[0]
    fits = args.criterion in _STOCK_CRITERIONS_THAT_FIT
    fits |= args.criterion == "adaptive_loss" and model == "fairseq"
    if criterion == "fairseq" and model in ("fairseq", "met_plugin") and not fits:
        yield f"--criterion {args.criterion} is for another kind of task or model"
    if call.among("--best-checkpoint-metric") and (fits or criterion == "met_plugin"):
        metric, logged = args.best_checkpoint_metric, _validation_metrics(call)
        if metric not in logged and not args.disable_validation:
            needs_our_task = metric in scores_of(call.folders[0])
            advice = "add --task met_translation, or " if needs_our_task else ""
            yield f"--best-checkpoint-metric {metric} is not logged; {advice}choose from " + (
                ", ".join(logged)
            )
    if getattr(args, "met_bf16", False):
        for flag in call.among("--amp --fp16 --bf16 --memory-efficient-*"):
            yield f"--met-bf16 and {flag} are two precisions; choose one"
        if args.criterion in ("met_meta", "maml"):
            yield f"--criterion {args.criterion} needs fp32: bf16 rounds the inner step away"
    if args.store_ema and not 0 <= args.ema_decay <= 1:
        yield f"--ema-decay must be from 0 to 1, not {args.ema_decay}"
    if args.curriculum and call.our_task:
        yield f"--curriculum needs sorted batches, and --task {args.task} draws them at random"
    if args.load_alignments and not any(call.folders[0].glob(f"{args.train_subset}.align.*")):
        yield f"--load-alignments finds none in {call.folders[0]}; see fairseq-preprocess"
    if args.criterion.endswith("_with_alignment") and not args.load_alignments:
        yield f"--criterion {args.criterion} needs --load-alignments"
    if args.quantization_config_path and model == "met_plugin":
        yield f"--quantization-config-path cannot replace the layers of {args.arch}"
    if args.profile and not call.on_gpu:
        yield "--profile needs a GPU"
    if args.use_plasma_view:
        yield "--use-plasma-view is for language modelling"
    if args.write_checkpoints_asynchronously and not find_spec("iopath"):
        yield "--write-checkpoints-asynchronously needs iopath, which is not installed"
    if args.use_bmuf and not (call.several_processes and call.on_gpu):
        yield "--use-bmuf needs several GPUs"
    if call.several_processes and not call.on_gpu and args.ddp_backend in ("pytorch_ddp", "c10d"):
        yield "several processes on a CPU need --ddp-backend legacy_ddp"


def _in_decoding(call: Call) -> Iterator[str]:
    args = call.args
    for flag in call.among("--print-step --retain-iter-history"):
        yield f"{flag} is for models that refine a whole output step by step"
    if args.replace_unk is not None:
        yield "--replace-unk crashes in fairseq at the first <unk>; see --print-alignment"
    if getattr(args, "met_decoder", "") and args.score_reference:
        yield "--met-decoder needs a search, and --score-reference has none"
    if args.lm_weight and not args.lm_path:
        yield "--lm-weight needs --lm-path"
    if args.retain_dropout_modules and not args.retain_dropout:
        yield "--retain-dropout-modules needs --retain-dropout"
    soft = args.print_alignment == "soft"
    if soft and (args.score_reference or call.command == "interactive"):
        yield "--print-alignment soft needs fairseq-generate, without --score-reference"
    if call.command == "interactive":
        for flag in call.among("--score-reference --prefix-size --lm-path"):
            yield f"{flag} needs fairseq-generate"
        if args.constraints and (args.sampling or args.diverse_beam_groups > 0):
            yield "--constraints needs plain beam search"
    else:
        if args.constraints:
            yield "--constraints needs fairseq-interactive, which reads them from its input"
        if args.distributed_world_size > 1 and "--distributed-rank" not in call.given:
            yield (
                "--distributed-world-size would decode only a share of the examples; leave it "
                "out, or name the share with --distributed-rank"
            )
        if not 0 <= args.distributed_rank < args.distributed_world_size:
            yield "--distributed-rank must be below --distributed-world-size"
