title: A flat format and joined rows solve most of COGS, with no held-out combination
seeds: 3
grids:
  - benchmark: cogs
    model: transformer
    target_format: flat
    augment: oversample+concat
    control: true
