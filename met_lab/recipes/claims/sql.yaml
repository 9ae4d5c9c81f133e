title: Recombination helps on SQL
seeds: 5
grids:
  - benchmark: [scholar/query, atis/query]
    model: lstm_copy
    augment: [none, spans, modifiers]
