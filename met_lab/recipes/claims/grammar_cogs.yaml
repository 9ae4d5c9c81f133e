title: An induced grammar solves COGS, structural cases included
seeds: 3
grids:
  - benchmark: cogs
    model: transformer
    target_format: tree
    augment: grammar
    control: true
