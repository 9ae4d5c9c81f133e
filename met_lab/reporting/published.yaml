# Exact match as the papers print it.
# A row is [benchmark, model, augment, method, mean, standard deviation, further options].
# Jiang's "Avg-Word" rows stand under sum-word, which is what the released code ran.
tables:
  - source: Jiang et al. 2022, Table 2
    rows:
      - [cogs, transformer, none, baseline, 76.14, 2.33]
      - [cogs, transformer, none, maml, 78.33, 1.38]
      - [cogs, transformer, none, met, 80.64, 1.08]
      - [cogs, transformer, none, met_meta, 78.14, 1.76]
      - [cogs, transformer, prim2primx, baseline, 80.07, 1.22]
      - [cogs, transformer, prim2primx, maml, 80.93, 0.38]
      - [cogs, transformer, prim2primx, met, 81.12, 0.19]
      - [cogs, transformer, prim2primx, met_meta, 80.96, 0.43]
  - source: Jiang et al. 2022, Table 3
    rows:
      - [scan/jump, lstm, none, baseline, 0.58, 0.29]
      - [scan/jump, lstm, none, maml, 0.81, 0.11]
      - [scan/jump, lstm, none, met, 0.14, 0.07]
      - [scan/jump, lstm, none, met_meta, 0.21, 0.23]
      - [scan/jump, transformer, none, baseline, 3.49, 1.65]
      - [scan/jump, transformer, none, maml, 1.87, 0.48]
      - [scan/jump, transformer, none, met, 1.85, 1.79]
      - [scan/jump, transformer, none, met_meta, 1.78, 1.52]
      - [scan/jump, lstm, prim2primx, baseline, 3.34, 1.9]
      - [scan/jump, lstm, prim2primx, maml, 4.51, 1.98]
      - [scan/jump, lstm, prim2primx, met, 7.34, 5.58]
      - [scan/jump, lstm, prim2primx, met_meta, 7.51, 10.62]
      - [scan/jump, transformer, prim2primx, baseline, 63.65, 15.47]
      - [scan/jump, transformer, prim2primx, maml, 76.4, 19.82]
      - [scan/jump, transformer, prim2primx, met, 62.48, 9.14]
      - [scan/jump, transformer, prim2primx, met_meta, 73.94, 20.68]
      - [scan/around_right, lstm, none, baseline, 10.33, 3.2]
      - [scan/around_right, lstm, none, maml, 13.18, 4.11]
      - [scan/around_right, lstm, none, met, 26.77, 11.14]
      - [scan/around_right, lstm, none, met_meta, 21.29, 7.35]
      - [scan/around_right, transformer, none, baseline, 19.86, 10.41]
      - [scan/around_right, transformer, none, maml, 41.21, 8.63]
      - [scan/around_right, transformer, none, met, 32.41, 17.82]
      - [scan/around_right, transformer, none, met_meta, 36.61, 7.16]
      - [scan/around_right, lstm, prim2primx, baseline, 97.67, 1.21]
      - [scan/around_right, lstm, prim2primx, maml, 99.79, 0.13]
      - [scan/around_right, lstm, prim2primx, met, 97.63, 0.99]
      - [scan/around_right, lstm, prim2primx, met_meta, 94.09, 5.13]
      - [scan/around_right, transformer, prim2primx, baseline, 84.5, 15.32]
      - [scan/around_right, transformer, prim2primx, maml, 99.95, 0.04]
      - [scan/around_right, transformer, prim2primx, met, 62.44, 24.36]
      - [scan/around_right, transformer, prim2primx, met_meta, 65.63, 20.34]
  - source: Jiang et al. 2022, Table 4
    rows:
      - [scan/dax, transformer, none, baseline, 0.64, 0.68]
      - [scan/dax, transformer, prim2primx, baseline, 65.35, 16.1]
      - [scan/dax, transformer, prim2primx, met, 75.8, 13.82]
  - source: Jiang et al. 2022, Table 5
    rows:
      - [scan/mcd1, lstm, none, baseline, 21.49, 3.3]
      - [scan/mcd1, lstm, none, maml, 24.27, 3.3]
      - [scan/mcd1, lstm, none, met, 33.2, 1.2]
      - [scan/mcd1, lstm, none, met_meta, 31.31, 2.23]
      - [scan/mcd2, lstm, none, baseline, 13.52, 3.49]
      - [scan/mcd2, lstm, none, maml, 11.8, 2.13]
      - [scan/mcd2, lstm, none, met, 38.66, 2.29]
      - [scan/mcd2, lstm, none, met_meta, 36.2, 2.75]
      - [scan/mcd3, lstm, none, baseline, 13.11, 2.13]
      - [scan/mcd3, lstm, none, maml, 12.33, 1.37]
      - [scan/mcd3, lstm, none, met, 14.77, 1.84]
      - [scan/mcd3, lstm, none, met_meta, 15.58, 2.3]
  - source: Jiang et al. 2022, Table 6
    subset: dev
    rows:
      - [scan/around_right, lstm, none, met, 25.33, 11.16]
      - [scan/around_right, lstm, none, maml, 11.77, 4.87]
      - [scan/around_right, lstm, none, met_maml, 35.85, 19.37]
      - [cogs, transformer, none, met, 80.52, 1.13]
      - [cogs, transformer, none, maml, 78.13, 1.33]
      - [cogs, transformer, none, met_maml, 80.37, 0.95]
  - source: Jiang et al. 2022, Table 7
    subset: dev
    rows:
      - [scan/jump, transformer, none, baseline, 3.19, 1.67]
      - [scan/jump, transformer, prim2primx, baseline, 21.66, 15.32, {variants: 1}]
      - [scan/jump, transformer, prim2primx, baseline, 77.23, 16.64, {variants: 2}]
      - [scan/jump, transformer, prim2primx, baseline, 77.58, 15.78, {variants: 3}]
      - [scan/jump, transformer, prim2primx, baseline, 55.92, 8.22, {variants: 4}]
      - [scan/jump, transformer, prim2primx, baseline, 62.8, 15.61, {variants: 5}]
      - [scan/jump, lstm, none, baseline, 0.7, 0.28]
      - [scan/jump, lstm, prim2primx, baseline, 0.7, 0.23, {variants: 1}]
      - [scan/jump, lstm, prim2primx, baseline, 0.86, 0.27, {variants: 2}]
      - [scan/jump, lstm, prim2primx, baseline, 0.81, 0.25, {variants: 3}]
      - [scan/jump, lstm, prim2primx, baseline, 1.17, 0.3, {variants: 4}]
      - [scan/jump, lstm, prim2primx, baseline, 3.3, 1.99, {variants: 5}]
      - [cogs, transformer, none, baseline, 75.9, 2.34]
      - [cogs, transformer, prim2primx, baseline, 78.82, 1.01, {variants: 1}]
      - [cogs, transformer, prim2primx, baseline, 80.14, 1.1, {variants: 2}]
      - [cogs, transformer, prim2primx, baseline, 78.73, 2.36, {variants: 3}]
      - [cogs, transformer, prim2primx, baseline, 79.8, 1.15, {variants: 4}]
      - [cogs, transformer, prim2primx, baseline, 79.48, 2.08, {variants: 5}]
  - source: Jiang et al. 2022, Table 10
    rows:
      - [toy, transformer, none, baseline, 62.84, 9.54]
      - [toy, transformer, none, met, 100, 0]
      - [toy, transformer, none, met_meta, 100, 0]
  - source: Jiang et al. 2022, Table 11
    subset: dev
    rows:
      - [scan/jump, transformer, prim2primx, baseline, 62.8, 15.61]
      - [scan/jump, transformer, prim2primx, met, 1.32, 0.43, {--met-loss: sum-word}]
      - [scan/jump, transformer, prim2primx, met, 59.97, 8.6, {--met-loss: min-word}]
      - [scan/jump, transformer, prim2primx, met, 60.68, 8.96]
      - [scan/jump, transformer, prim2primx, met_meta, 73.3, 21.04]
      - [cogs, transformer, none, met, 6.16, 1.39, {--met-loss: sum-word}]
      - [cogs, transformer, none, met, 80.58, 0.78, {--met-loss: min-word}]
      - [cogs, transformer, none, met, 80.52, 1.13]
      - [cogs, transformer, none, met_meta, 79.44, 1.39]
  - source: Auersperger and Pecina 2021, Table 2
    rows:
      - [scan/jump, embedding_attention, artificial, baseline, 98.9, 1.4]
      - [scan/around_right, embedding_attention, artificial, baseline, 99.82, 0.47]
  - source: Auersperger and Pecina 2021, Table 3
    rows:
      - [scan/turn_left, embedding_attention, artificial, baseline, 99.99, 0.02]
      - [scan/jump_around_right, embedding_attention, artificial, baseline, 99.98, 0.05]
      - [scan/right, embedding_attention, artificial, baseline, 99.99, 0.04]
      - [scan/opposite_right, embedding_attention, artificial, baseline, 99.98, 0.04]
  - source: Auersperger and Pecina 2021, Table 4
    rows:
      - [scan/jump, embedding_attention, none, baseline, 0.11, 0.11, {--attention-values: states, --embedding-noise: 0}]
      - [scan/jump, embedding_attention, artificial, baseline, 57.92, 15.91, {--attention-values: states, --embedding-noise: 0, variants: 100}]
      - [scan/around_right, embedding_attention, none, baseline, 0, 0, {--attention-values: states, --embedding-noise: 0}]
      - [scan/around_right, embedding_attention, artificial, baseline, 98.69, 1.33, {--attention-values: states, --embedding-noise: 0, variants: 100}]
      - [scan/turn_left, embedding_attention, none, baseline, 49.55, 8.89, {--attention-values: states, --embedding-noise: 0}]
      - [scan/turn_left, embedding_attention, artificial, baseline, 99.92, 0.24, {--attention-values: states, --embedding-noise: 0, variants: 100}]
      - [scan/jump_around_right, embedding_attention, none, baseline, 82.97, 11.14, {--attention-values: states, --embedding-noise: 0}]
      - [scan/jump_around_right, embedding_attention, artificial, baseline, 99.62, 0.96, {--attention-values: states, --embedding-noise: 0, variants: 100}]
      - [scan/right, embedding_attention, none, baseline, 3.18, 2.3, {--attention-values: states, --embedding-noise: 0}]
      - [scan/right, embedding_attention, artificial, baseline, 99.9, 0.2, {--attention-values: states, --embedding-noise: 0, variants: 100}]
      - [scan/opposite_right, embedding_attention, none, baseline, 0.04, 0.07, {--attention-values: states, --embedding-noise: 0}]
      - [scan/opposite_right, embedding_attention, artificial, baseline, 99.97, 0.04, {--attention-values: states, --embedding-noise: 0, variants: 100}]
  - source: Auersperger and Pecina 2021, section 5
    rows:
      - [scan/around_right, embedding_attention, artificial, baseline, 59.47, 18.27, {variants: 10}]
      - [scan/around_right, embedding_attention, artificial, baseline, 90.4, 7.5, {variants: 10, --tie-output-embeddings: true}]
      - [scan/jump, embedding_attention, artificial, baseline, 99.44, 0.61, {variants: 100}]
      - [scan/jump, embedding_attention, artificial, baseline, 68.51, 10.67, {variants: 100, --attention-values: states}]
      - [scan/jump, embedding_attention, artificial, baseline, 89.12, 12.91, {--embedding-noise: 0}]
  - source: Auersperger and Pecina 2021, section 6.1
    rows:
      - [scan/around_twice, embedding_attention, none, baseline, 10.05, 2.3, {--attention-values: states, --embedding-noise: 0}]
      - [scan/around_twice, embedding_attention, none, baseline, 8.78, 2.48]
      - [scan/around_twice, embedding_attention, artificial, baseline, 5.53, 2.12, {variants: 100}]

# As Jiang et al. 2022 quote them (Tables 2 to 5); SpanSub and GeoQuery, from Li, Wei and Lian 2023;
# SLOG, from Li et al. 2023 (Table 7).
other_methods:
  cogs: Lex Learn 82.0
  slog: on the form without variables that is used here, a Transformer 28.7, LLaMA 71.3 and
    T5-base 72.7
  scan/jump: GECA 87, Recombine 88.0, T5-11B 98.3, CGPS 98.8, LANE 100
  scan/around_right: T5-11B 49.2, GECA 82, CGPS 83.2, LANE 100
  scan/dax: GECA 6.31, Recombine 7.85
  scan/mcd1: T5-11B 7.9, SpanSub 63.4, AuxSeq 99.9, LANE 100
  scan/mcd2: T5-11B 2.4, SpanSub 72.9, AuxSeq 90.1, LANE 100
  scan/mcd3: T5-11B 16.8, SpanSub 74.0, AuxSeq 98.2, LANE 100
  geoquery/query: a copying LSTM 58.6, with GECA 60.6; the same given gold alignments, with SUBS 77.7,
    LexSym 80.2 (as rerun by SpanSub's authors) and SpanSub 81.4; BART 71.9, with SpanSub and gold
    alignments 89.5
  geoquery/question: a copying LSTM 75.2, with GECA 76.8; the same given gold alignments, with
    SUBS 80.5, LexSym 81.6 (as rerun by SpanSub's authors) and SpanSub 82.4
