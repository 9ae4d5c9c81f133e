# The hyperparameters of `met run`. Every rule whose `when` fits a run applies, in order, and
# later ones override earlier ones. `when` can test model, method, size, augment, target_format,
# benchmark (`own` for your own data) and rows (`few` for GeoQuery and for your own training set
# of up to 3,000, else `many`), against a value, a list or a pattern with *.
# To change some, put rules like these in a file and give it to --hyperparameters.
# `true` is a flag alone, `null` removes a flag, and `N% of updates` follows --max-update.

- train:
    --task: met_translation
    --optimizer: adam
    --num-workers: 0
    # For a plugin's model that names none.
    --batch-size: 64
    --max-update: 4000
    --lr: 1.0e-3
    --log-interval: 1% of updates
    # Validate and save by updates, not by epochs, whose length depends on the augmentation.
    --save-interval-updates: 5% of updates
    --validate-interval: 1000000
    --save-interval: 1000000
  generate:
    --task: met_translation
    --beam: 1
    --batch-size: 256
    --num-workers: 0
- when: {benchmark: scan/*}
  train: {--task: scan}
  generate: {--task: scan}
- when: {benchmark: cogs*}
  train: {--task: cogs}
  generate: {--task: cogs}

# Methods

- when: {method: baseline}
  train: {--criterion: cross_entropy, --sentence-avg: true}
- when: {method: met}
  train: {--criterion: met}
- when: {method: met_meta}
  train: {--criterion: met_meta}
- when: {method: maml}
  train: {--criterion: maml}
- when: {method: met_maml}
  train: {--criterion: maml, --met-weight: 1}
- when: {benchmark: toy, method: [met, met_meta, met_maml]}
  train: {--met-edits: "substitute,insert,delete"}

# Models that copy source words through the lexicon

- when: {model: [transformer_copy, lstm_copy]}
  train: {--lexicon-copy: true}

# The papers' sizes. Jiang's peak rates of 2.0 and 1.0 are factors of the Noam schedule.

- when: {size: paper, model: [transformer, transformer_copy, lstm, lstm_copy]}
  train:
    --adam-betas: (0.9,0.998)
    --clip-norm: 5
    --lr-scheduler: inverse_sqrt
    --warmup-init-lr: 0
- when: {size: paper, model: [transformer, transformer_copy]}
  train:
    --arch: met_transformer
    --batch-size: 128
    --max-update: 50000
    --lr: 1.768e-3
    --warmup-updates: 10% of updates
    --save-interval-updates: 2% of updates
- when: {size: paper, model: [lstm, lstm_copy]}
  train:
    --arch: met_lstm
    --batch-size: 512
    --max-update: 40000
    --lr: 6.988e-4
    --warmup-updates: 10% of updates
    --save-interval-updates: 2.5% of updates
- when: {size: paper, model: [lstm, lstm_copy], augment: none}
  train: {--max-update: 8000, --warmup-updates: 50% of updates}
- when: {size: paper, model: embedding_attention}
  train:
    --arch: embedding_attention_lstm
    --batch-size: 32
    --clip-norm: 1
    # Exponential decay from 1e-3 to 1e-4.
    --lr: 1.0e-3
    --lr-scheduler: tri_stage
    --warmup-steps: 0
    --hold-steps: 0
    --decay-steps: 100% of updates
    --final-lr-scale: 0.1
    # 60 passes over the unaugmented rows: here jump's 14,670; below, the other splits'.
    --max-update: 27540
- when: {size: paper, model: embedding_attention, augment: artificial, benchmark: scan/*}
  prepare: {copies: 60}
- when: {size: paper, model: embedding_attention, benchmark: [scan/*_right, scan/right]}
  train: {--max-update: 28560}
- when: {size: paper, model: embedding_attention, benchmark: scan/jump_around_right}
  train: {--max-update: 34740}
- when: {size: paper, model: embedding_attention, benchmark: scan/turn_left}
  train: {--max-update: 41100}
- when: {size: paper, model: embedding_attention, benchmark: scan/around_twice}
  train: {--max-update: 31920}

# Sizes for a CPU

- when: {size: small}
  train:
    --adam-betas: (0.9,0.98)
    --batch-size: 64
    --clip-norm: 5
    --lr-scheduler: tri_stage
    --warmup-steps: 5% of updates
    --hold-steps: 25% of updates
    --decay-steps: 70% of updates
    --final-lr-scale: 0.05
- when: {size: small, model: [transformer, transformer_copy, lstm, lstm_copy]}
  train: {--save-interval-updates: 10% of updates, --batch-size-valid: 256}
- when: {size: small, model: [transformer, transformer_copy]}
  train: {--arch: met_transformer_small, --max-update: 6000, --lr: 3.0e-3}
- when: {size: small, model: [lstm, lstm_copy]}
  train: {--arch: met_lstm_small, --max-update: 4000, --lr: 4.0e-3, --dropout: 0.4}
# Tuned on one seed, where MET's dev score fell with longer training or a second layer.
- when: {size: small, model: lstm, benchmark: scan/mcd*, augment: none}
  train: {--max-update: 1500, --dropout: 0.6}
# With neither the decay nor the tight clip, prim2primX stayed near 70 on dev.
- when: {size: small, model: lstm, benchmark: scan/around_right}
  train:
    --embed-dim: 128
    --max-update: 3000
    --lr: 6.0e-3
    --dropout: 0.1
    --clip-norm: 1
    --weight-decay: 0.2
- when: {size: small, model: lstm, benchmark: scan/around_right, augment: prim2primx}
  prepare: {variants: 30, copies: 20}
- when: {size: small, model: embedding_attention}
  train:
    --arch: embedding_attention_lstm_small
    --max-update: 4000
    --lr: 4.0e-3
    --clip-norm: 1
    --warmup-steps: 2% of updates
    --hold-steps: 20% of updates
    --decay-steps: 78% of updates
    --final-lr-scale: 0.02
# With more verbs each is rarer, and so more like `jump`; the dev score then stays steadier.
# Training only ever ends an output with I_JUMP, so a trained embedding of it misleads the decoder.
- when: {size: small, model: embedding_attention, augment: artificial, benchmark: scan/jump}
  prepare: {variants: 250}
  train:
    --decoder-freeze-embed: true
    --max-update: 7000
    --length-pool: 256
    --hold-steps: 50% of updates
    --decay-steps: 48% of updates
    --save-interval-updates: 10% of updates
# Renamed together, two `around` clauses would always share their direction.
- when: {size: small, model: embedding_attention, augment: artificial, benchmark: scan/around_right}
  prepare: {variants: 250, artificial.by_clause: true}
  train: {--max-update: 5000}
- when: {size: small, model: embedding_attention, benchmark: scan/around_twice, target_format: marked}
  train: {--max-update: 2000}
# Tuned on jump. Large embeddings drift less, so a verb seen only alone stays like the others.
- when: {size: small, model: transformer, benchmark: scan/*, augment: [none, prim2primx]}
  train:
    --embed-scale: 4
    --max-relative-position: 48
    --max-update: 3000
    --lr: 7.0e-3
    --dropout: 0.1
    --adam-betas: (0.9,0.998)
    --adam-eps: 1.0e-3
    --weight-decay: 0.1
- when: {size: small, model: transformer, benchmark: [scan/jump, scan/dax], augment: prim2primx}
  prepare: {variants: 50, copies: 8}
- when: {size: small, model: transformer, benchmark: scan/dax, augment: [none, prim2primx]}
  train: {--max-update: 8000}
- when: {size: small, augment: grammar, benchmark: scan/*}
  prepare: {copies: 3}
- when: {size: small, model: transformer, augment: grammar, benchmark: scan/*}
  train:
    --max-update: 3000
    --lr: 4.0e-3
    --dropout: 0
    --adam-betas: (0.9,0.998)
    # To know where a periodic output ends, the decoder must tell how far back it began.
    --max-relative-position: 64
- when: {size: small, model: transformer, augment: grammar, benchmark: scan/mcd2}
  train: {--max-update: 4500}
# COGS's held-out words occur once. With a short memory or a tiny epsilon, Adam blows up the
# faint gradients that they get in between.
- when: {size: small, model: [transformer, transformer_copy], benchmark: [cogs*, slog]}
  train:
    --embed-dim: 128
    --embed-scale: 5
    --max-update: 5000
    --lr: 4.0e-3
    --adam-betas: (0.9,0.998)
    --adam-eps: 1.0e-4
    --weight-decay: 0.1
# Words seen once need many passes: with prim2primX, 4,000 updates gave under 50 on dev.
- when: {size: small, model: transformer, benchmark: cogs*, augment: [none, prim2primx],
    target_format: short}
  train:
    --max-update: 10000
    --lr: 3.0e-3
    --hold-steps: 65% of updates
    --decay-steps: 30% of updates
    --weight-decay: 0.05
# The paces let a word seen once be used in a new context: with the usual ones, dev stood near 40
# after more rows than take this recipe past 70. A rate of 5e-3, with less decay, lost the gain.
- when: {size: small, model: transformer, benchmark: cogs*, augment: [none, prim2primx],
    target_format: plain}
  train:
    --embed-scale: 2
    --source-embed-pace: 150
    --output-pace: 0.03
    --output-gain: 4
    --dropout: 0.1
    --batch-size: 32
    --length-pool: 256
    --max-update: 12000
    --lr: 3.0e-3
    --weight-decay: 0.05
    --hold-steps: 45% of updates
    --decay-steps: 50% of updates
    --save-interval-updates: 25% of updates
# One copy, as in the paper's algorithm. With two, and twice the weight decay, words seen only alone
# were not learned.
- when: {size: small, model: transformer, benchmark: cogs*, augment: prim2primx,
    target_format: plain}
  prepare: {copies: 1}
- when: {size: small, model: transformer, benchmark: cogs*, augment: grammar}
  prepare: {copies: 1}
  train: {--max-update: 2500, --dropout: 0}
- when: {size: small, model: [lstm, lstm_copy], benchmark: scan/*, augment: [geca, spans]}
  train: {--bidirectional: true, --dropout: 0.1, --max-update: 2000}
- when: {size: small, model: [lstm, lstm_copy], benchmark: scan/*, augment: geca}
  train: {--max-update: 1200, --lr: 6.0e-3}
# SCAN's test sets have no new word to copy.
- when: {model: [transformer_copy, lstm_copy], benchmark: scan/*}
  train: {--word-dropout: 0}
# Tuned on three template splits of the training set of geoquery/query. With span substitution,
# more width gained nothing.
- when: {size: small, model: lstm_copy, rows: few}
  train: &few_rows_lstm {--bidirectional: true, --batch-size: 32, --max-update: 2000, --dropout: 0.3}
- when: {size: small, model: lstm, benchmark: geoquery/*}
  train: *few_rows_lstm
- when: {size: small, model: lstm_copy, rows: few, augment: none}
  train: &unaugmented_lstm
    {--hidden-dim: 256, --batch-size: 8, --max-update: 4000, --lr: 2.5e-3, --dropout: 0.5}
- when: {size: small, model: lstm, benchmark: geoquery/*, augment: none}
  train: *unaugmented_lstm
- when: {size: small, model: transformer_copy, rows: few}
  train: &few_rows_transformer
    {--embed-dim: 128, --ffn-dim: 256, --batch-size: 32, --max-update: 2000, --lr: 2.0e-3}
- when: {size: small, model: transformer, benchmark: geoquery/*}
  train: *few_rows_transformer
- when: {model: [transformer_copy, lstm_copy], benchmark: own, rows: few,
    augment: [none, geca, lexsym, spans]}
  prepare: {lexicon_rule: alignment}
# No training target of SLOG is four times as long as its source, and a lost output often loops.
- when: {benchmark: slog, model: [transformer, transformer_copy, lstm, lstm_copy]}
  generate: {--max-len-a: 5, --max-len-b: 10}
- when: {size: small, benchmark: slog, model: [lstm, lstm_copy]}
  train:
    --bidirectional: true
    --hidden-dim: 256
    --batch-size: 32
    --length-pool: 256
    --max-update: 2400
    --save-interval-updates: 25% of updates
    --dropout: 0.1
    --clip-norm: 1
    --weight-decay: 0.05
# Jiang's rule leaves out the irregular verbs.
- when: {benchmark: slog, model: [transformer_copy, lstm_copy],
    augment: [none, spans, grammar, grammar+spans]}
  prepare: {lexicon_rule: alignment}
- when: {size: small, benchmark: slog, augment: [grammar, grammar+spans]}
  prepare: {copies: 1}
# It has about twice the rows of either augmenter alone.
- when: {size: small, benchmark: slog, model: [lstm, lstm_copy], augment: grammar+spans}
  train: {--max-update: 4800}
- when: {size: small, benchmark: toy}
  train: {--max-update: 1000}
# Dropout decides this task: without it, MET scored under 50 on dev.
- when: {size: small, model: transformer, benchmark: toy}
  train: {--max-update: 600, --batch-size: 110, --lr: 5.0e-3, --dropout: 0.2}

# A pretrained model, named by --pretrained. The rates suit T5; BART wants a tenth of them.

- when: {model: pretrained}
  train:
    --arch: pretrained
    --lr: 1.0e-3
    --clip-norm: 1
    --lr-scheduler: tri_stage
    --warmup-steps: 5% of updates
    --hold-steps: 45% of updates
    --decay-steps: 50% of updates
    --final-lr-scale: 0.05
    --batch-size-valid: 32
  generate: {--batch-size: 64}
- when: {model: pretrained, size: small}
  train: {--batch-size: 16, --max-update: 2000, --save-interval-updates: 25% of updates}
# Its passes compute the padding too, which would be two fifths of a random batch.
- when: {model: pretrained, size: small, rows: few}
  train: {--max-update: 480, --length-pool: 128}
- when: {model: pretrained, size: small, rows: few, augment: none}
  train: {--max-update: 240}
- when: {model: pretrained, size: paper}
  train: {--batch-size: 64, --max-update: 10000, --lr: 3.0e-4}
