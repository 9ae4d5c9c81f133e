"""Flags that fairseq takes and then ignores. They spoil nothing, so they only get a warning."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from fairseq import checkpoint_utils

from data_prep.sampling.negatives import NEGATIVES
from met_plugin.command_line.call import Call
from met_torch.device import has_bf16

_READ_BY_ALL = """--user-dir --task --cpu --fp16 --memory-efficient-fp16 --seed --path --source-lang
    --target-lang --model-overrides --batch-size --max-tokens --max-*-positions --skip-invalid-*"""
_READING_A_SUBSET = """--no-progress-bar --log-interval --log-format --num-workers --dataset-impl
    --data-buffer-size --required-*-multiple --left-pad-* --truncate-source --num-batch-buckets
    --distributed-world-size --distributed-rank"""
_SEARCHING = """--beam --nbest --max-len-? --min-len --match-source-len --unnormalized --lenpen
    --unkpen --no-repeat-ngram-size --sampling* --temperature --divers* --print-alignment
    --retain-dropout* --post-process --tokenizer --bpe --checkpoint-suffix
    --checkpoint-shard-count"""
_READ_BY = {
    "validate": f"""{_READ_BY_ALL} {_READING_A_SUBSET} --valid-subset --criterion --eval-*
        --load-alignments --distributed-* --device-id --all-gather-list-size""",
    "generate": f"""{_READ_BY_ALL} {_READING_A_SUBSET} {_SEARCHING} --gen-subset --scoring --quiet
        --results-path --score-reference --prefix-size --lm-*""",
    "interactive": f"{_READ_BY_ALL} {_SEARCHING} --constraints --buffer-size --input",
}
_NOT_READ_IN_TRAINING = """--scoring --gen-subset --num-shards --shard-id --reset-logging
    --suppress-crashes --plasma-path --checkpoint-shard-count --pipeline-* --met-decoder"""
_FOR_SEVERAL_PROCESSES = """--distributed-num-procs --distributed-rank --distributed-backend
    --distributed-no-spawn --ddp-* --bucket-cap-mb --fix-batches-to-gpus --find-unused-parameters
    --gradient-as-bucket-view --fast-stat-sync --heartbeat-timeout --broadcast-buffers
    --nprocs-per-node --all-gather-list-size --load-checkpoint-on-all-dp-ranks"""
_LOGGERS = {
    "--aim-repo": ["aim"],
    "--azureml-logging": ["azureml"],
    "--tensorboard-logdir": ["tensorboard", "tensorboardX"],
    "--wandb-project": ["wandb"],
}


def notices(call: Call) -> Iterator[str]:
    if call.command == "train":
        unread = call.among(_NOT_READ_IN_TRAINING)
    else:
        read = call.among(_READ_BY[call.command])
        unread = [flag for flag in call.changed if flag in call.general and flag not in read]
    if unread:
        yield f"fairseq-{call.command} does not use {', '.join(unread)}"
    own = {"train": _in_training, "validate": _in_validation}.get(call.command, _in_decoding)
    needs = [*own(call), ("--required-batch-size-multiple", not call.our_task, "a stock task")]
    for patterns, is_met, need in needs:
        if not is_met and (flags := [flag for flag in call.among(patterns) if flag not in unread]):
            yield f"{', '.join(flags)} has no effect without {need}"
    if getattr(call.args, "met_bf16", False) and not has_bf16(call.on_gpu):
        yield "--met-bf16 has no effect on this hardware, which lacks bf16; training is in fp32"
    size = getattr(call.args, "distributed_world_size", 1)
    if call.command == "train" and size > 1 and "--distributed-world-size" not in call.given:
        yield (
            f"fairseq takes all {size} GPUs, so the batch is {size} times as large; "
            "--distributed-world-size 1 keeps it to one"
        )
    if call.command == "train" and (share := _first_weights_share(call)) > 0.1:
        yield (
            f"the average of --store-ema will be {share:.0%} the weights before training; lower "
            "--ema-decay or --ema-update-freq, or raise --ema-start-update"
        )


def _first_weights_share(call: Call) -> float:
    args = call.args
    if not (args.store_ema and args.max_update) or args.ema_seed_model or args.finetune_from_model:
        return 0
    every = max(args.ema_update_freq, 1)
    steps = args.max_update // every
    # A step before the start copies the weights.
    return 0 if steps and every < args.ema_start_update else args.ema_decay**steps


# Patterns of flags; whether they have what they need; and what that is.
_Needs = Iterator[tuple[str, object, str]]


def _in_training(call: Call) -> _Needs:
    args = call.args
    half, backend = args.fp16 or args.bf16, args.ddp_backend
    yield "--fp16-scale-* --threshold-loss-scale", args.fp16, "--fp16"
    yield "--fp16-init-scale --min-loss-scale", args.fp16 or args.amp, "--fp16 or --amp"
    yield "--fp16-no-flatten-grads --on-cpu-convert-precision", half, "--fp16 or --bf16"
    yield "--debug-param-names", args.fp16_no_flatten_grads, "--fp16-no-flatten-grads"
    yield "--amp-*", args.amp, "--amp"
    yield "--amp --empty-cache-freq --device-id", call.on_gpu, "a GPU"
    yield "--ema-*", args.store_ema, "--store-ema"
    yield "--eval-bleu-* --eval-tokenized-bleu", args.eval_bleu, "--eval-bleu"
    for flag, packages in _LOGGERS.items():
        yield flag, any(map(find_spec, packages)), f"the package {packages[0]}"
    yield "--aim-run-hash", args.aim_repo, "--aim-repo"
    yield "--keep-interval-updates*", args.save_interval_updates, "--save-interval-updates"
    yield "--patience --keep-best-checkpoints", not args.disable_validation, "validation"
    yield "--met-skip-tolerance", False, "an earlier release; the gradient is now always exact"
    weight = getattr(args, "met_weight", 1)
    yield "--met-loss --met-edits --met-negatives", weight, "a --met-weight above 0"
    edits = getattr(args, "met_negatives", None) not in NEGATIVES.origins
    yield "--met-edits", edits, "--met-negatives evidence or classes"
    if call.model_package == "met_plugin":
        yield "--word-dropout", getattr(args, "lexicon_copy", False), "--lexicon-copy"
    yield _FOR_SEVERAL_PROCESSES, call.several_processes, "several processes"
    yield "--slowmo-* --localsgd-frequency", backend == "slowmo", "--ddp-backend slowmo"
    sharding = "--no-reshard-* --fp32-reduce-scatter --use-sharded-state --not-fsdp-*"
    yield sharding, backend == "fully_sharded", "--ddp-backend fully_sharded"
    more_rows = any(call.folders[0].glob(f"{args.train_subset}1.*"))
    yield "--upsample-primary", more_rows, f"a subset {args.train_subset}1"
    yield "--restore-file", Path(args.restore_file).exists(), f"a file {args.restore_file}"
    once = getattr(args, "continue_once", None) or ""
    yield "--continue-once", Path(once).exists(), f"a file {once}"


def _in_validation(call: Call) -> _Needs:
    args = call.args
    if call.among("--task --criterion") and args.path:
        saved = checkpoint_utils.load_checkpoint_to_cpu(args.path)["cfg"]
        task, criterion = saved["task"]["_name"], saved["criterion"]["_name"]
        need = "a checkpoint trained with it; this one's is"
        yield "--task", call.our_task == (task != "translation"), f"{need} {task}"
        yield "--criterion", args.criterion == criterion, f"{need} {criterion}"


def _in_decoding(call: Call) -> _Needs:
    args = call.args
    yield "--diverse-beam-strength", args.diverse_beam_groups > 0, "--diverse-beam-groups"
    yield "--lm-path", args.lm_weight, "--lm-weight"
    yield "--nbest", args.nbest <= args.beam, "a --beam as wide"
    yield "--max-output-length", not call.given & {"--max-len-a", "--max-len-b"}, "the default caps"
