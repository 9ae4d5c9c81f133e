title: GECA solves jump
seeds: 5
grids:
  - benchmark: scan/jump
    model: lstm
    augment: geca
    control: true
