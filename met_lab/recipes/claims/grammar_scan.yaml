title: An induced grammar solves SCAN's structural splits
seeds: 3
grids:
  - benchmark: [scan/around_twice, scan/mcd1, scan/mcd3, scan/length]
    model: transformer
    small_preset: scan-grammar-transformer
    augment: [none, grammar]
    copies: 3
  - benchmark: scan/mcd2
    model: transformer
    small_preset: scan-grammar-transformer-long
    augment: [none, grammar]
    copies: 3
comparisons:
  Transformer + grammar: Transformer
