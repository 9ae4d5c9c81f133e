title: MET and prim2primX both help on COGS
seeds: 4
grids:
  - benchmark: cogs
    model: transformer
    augment: [none, prim2primx]
    method: [baseline, met]
