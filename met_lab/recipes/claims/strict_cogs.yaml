title: A flat format and joined rows solve most of COGS, with no held-out combination
seeds: 3
grids:
  - benchmark: cogs
    model: transformer
    small_preset: wide-transformer
    target_format: flat
    augment: [none, oversample+concat]
comparisons:
  Transformer + oversample + concat: Transformer
