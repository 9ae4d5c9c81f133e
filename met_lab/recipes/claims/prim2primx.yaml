title: prim2primX lifts plain models
seeds: 3
grids:
  - benchmark: scan/jump
    model: transformer
    augment: [none, prim2primx]
    variants: 50
    copies: 8
  - benchmark: scan/around_right
    model: lstm
    augment: [none, prim2primx]
    variants: 30
    copies: 20
comparisons:
  Transformer + prim2primX: Transformer
  LSTM + prim2primX: LSTM
