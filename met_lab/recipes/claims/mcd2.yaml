title: MET helps on new structures
seeds: 5
grids:
  - benchmark: scan/mcd2
    model: lstm
    method: [baseline, met]
