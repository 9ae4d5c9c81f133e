title: Embedding attention fails on around twice
seeds: 3
grids:
  - benchmark: scan/around_twice
    model: embedding_attention
    augment: [none, artificial]
    variants: 100
comparisons:
  Embedding attention + artificial: Embedding attention
