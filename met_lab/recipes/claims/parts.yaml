title: Each part of embedding attention matters
seeds: 3
grids:
  - benchmark: scan/jump
    model: embedding_attention
    augment: artificial
    variants: 250
    --embedding-noise: [null, 0]
  - benchmark: scan/jump
    model: embedding_attention
    augment: artificial
    variants: 100
    --attention-values: [null, states]
  - benchmark: scan/jump
    model: embedding_attention
    small_preset: small-embedding-attention
    --attention-values: states
    --embedding-noise: 0
comparisons:
  Embedding attention + artificial (embedding-noise 0, variants 250):
    Embedding attention + artificial (variants 250)
  Embedding attention + artificial (attention-values states, variants 100):
    Embedding attention + artificial (variants 100)
