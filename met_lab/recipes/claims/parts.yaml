title: Each part of embedding attention matters
seeds: 3
grids:
  - benchmark: scan/jump
    model: embedding_attention
    augment: artificial
    --embedding-noise: 0
  - benchmark: scan/jump
    model: embedding_attention
    augment: artificial
    variants: 100
    --attention-values: states
  - benchmark: scan/jump
    model: embedding_attention
    --attention-values: states
    --embedding-noise: 0
