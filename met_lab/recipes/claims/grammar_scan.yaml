title: An induced grammar solves SCAN's structural splits
seeds: 3
grids:
  - benchmark: [scan/around_twice, scan/mcd1, scan/mcd2, scan/mcd3, scan/length]
    model: transformer
    augment: grammar
    control: true
