title: prim2primX and the paper's negatives each help on COGS
seeds: 4
grids:
  - benchmark: cogs
    model: transformer
    method: [baseline, met]
    --met-negatives: classes
  - benchmark: cogs
    model: transformer
    augment: prim2primx
    copies: 1
comparisons:
  Transformer + MET: Transformer
  Transformer + prim2primX: Transformer
