title: A first run of a few minutes, with MET and embedding attention on jump
grids:
  - benchmark: scan/jump
    model: embedding_attention
    augment: artificial
    method: met
    variants: 120
    copies: 3
    --batch-size: 48
    --max-update: 2800
    --hold-steps: 1400
    --decay-steps: 1344
    --save-interval-updates: 280
