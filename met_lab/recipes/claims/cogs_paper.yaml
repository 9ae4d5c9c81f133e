title: prim2primX and the paper's negatives both help on COGS
seeds: 4
grids:
  - benchmark: cogs
    model: transformer
    augment: [none, prim2primx]
    copies: 1
    method: [baseline, met]
    --met-negatives: classes
comparisons:
  Transformer + MET: Transformer
  Transformer + prim2primX: Transformer
  Transformer + prim2primX + MET: Transformer + prim2primX
