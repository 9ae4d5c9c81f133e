title: An induced grammar solves COGS, structural cases included
seeds: 3
grids:
  - benchmark: cogs
    model: transformer
    small_preset: cogs-grammar-transformer
    target_format: tree
    augment: [none, grammar]
    copies: 1
comparisons:
  Transformer + grammar: Transformer
