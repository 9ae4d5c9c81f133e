title: MET-Meta adds to prim2primX, and MET does not
seeds: 3
grids:
  - benchmark: scan/jump
    model: transformer
    augment: prim2primx
    variants: 50
    copies: 8
    method: [baseline, met, met_meta]
    --met-negatives: classes
comparisons:
  Transformer + prim2primX + MET: Transformer + prim2primX
  Transformer + prim2primX + MET-Meta: Transformer + prim2primX
