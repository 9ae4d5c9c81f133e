title: MET with the paper's negatives adds to prim2primX on COGS
seeds: 4
grids:
  - benchmark: cogs
    model: transformer
    augment: prim2primx
    copies: 1
    method: [baseline, met]
    --met-negatives: classes
comparisons:
  Transformer + prim2primX + MET: Transformer + prim2primX
