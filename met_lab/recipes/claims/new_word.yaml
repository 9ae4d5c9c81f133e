title: With their default options, two augmenters teach a word that training shows only alone
seeds: 3
grids:
  - benchmark: scan/jump
    model: embedding_attention
    augment: artificial
  - benchmark: scan/jump
    model: lstm_copy
    augment: prim2primx
