# The paper gives dev figures: report with --metric dev_exact_match.
title: How many variants prim2primX needs
seeds: 5
grids:
  - benchmark: scan/jump
    model: [transformer, lstm]
    augment: [none, prim2primx]
    variants: [1, 2, 3, 4, 5]
  - benchmark: cogs
    model: transformer
    augment: [none, prim2primx]
    variants: [1, 2, 3, 4, 5]
