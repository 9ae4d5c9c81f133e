# The paper gives dev figures: report with --metric dev_exact_match.
title: The loss must be sentence-level
seeds: 3
grids:
  - benchmark: scan/jump
    model: transformer
    augment: prim2primx
    method: [baseline, met]
  - benchmark: scan/jump
    model: transformer
    augment: prim2primx
    method: met
    --met-loss: [sum-word, min-word]
