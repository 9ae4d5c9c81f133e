#!/usr/bin/env bash
# Auersperger and Pecina on SCAN jump: embedding attention with 75 artificial verbs
# (published: 98.9). Sixty draws of each row stand for the paper's sixty epochs.
# Usage: examples/scan_jump_embedding_attention.sh [FOLDER [FAIRSEQ_TRAIN_FLAGS]]
set -euo pipefail
out=${1:-runs/scan_jump_embedding_attention}
plugin=$(met user-dir)

[ -d "$out/data" ] || met prepare scan/jump --augment artificial --copies 60 --out "$out/data"

# fairseq uses a GPU when there is one. More than one would multiply the batch size.
fairseq-train "$out/data" --user-dir "$plugin" --save-dir "$out/checkpoints" \
  --task scan --arch embedding_attention_lstm --criterion cross_entropy --sentence-avg \
  --optimizer adam --clip-norm 1 --lr 1e-3 --lr-scheduler tri_stage \
  --warmup-steps 0 --hold-steps 0 --decay-steps 27540 --final-lr-scale 0.1 \
  --max-update 27540 --batch-size 32 --distributed-world-size 1 \
  --save-interval-updates 1377 --validate-interval-updates 1377 \
  --validate-interval 1000000 --save-interval 1000000 \
  --best-checkpoint-metric exact_match --maximize-best-checkpoint-metric \
  --no-epoch-checkpoints --keep-interval-updates 1 --num-workers 0 "${@:2}"

# Both papers decode greedily; fairseq's default is a beam of 5.
fairseq-generate "$out/data" --user-dir "$plugin" --path "$out/checkpoints/checkpoint_best.pt" \
  --task scan --beam 1 --batch-size 256 --scoring exact_match >"$out/generate-test.txt"

met score "$out/generate-test.txt" --data "$out/data"
