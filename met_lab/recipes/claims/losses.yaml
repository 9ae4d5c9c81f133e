# The paper gives dev figures: report with --metric dev_exact_match.
title: The loss must be sentence-level
seeds: 3
grids:
  - benchmark: scan/jump
    model: transformer
    augment: prim2primx
    variants: 50
    copies: 8
    method: [baseline, met]
    --met-negatives: classes
    --met-loss: [null, sum-word, min-word]
comparisons:
  Transformer + prim2primX + MET: Transformer + prim2primX
  Transformer + prim2primX + MET (met-loss sum-word): Transformer + prim2primX
  Transformer + prim2primX + MET (met-loss min-word): Transformer + prim2primX
