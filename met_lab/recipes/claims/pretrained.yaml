title: MET and span substitution help a fine-tuned language model
seeds: 3
grids:
  - benchmark: geoquery/query
    model: pretrained
    --pretrained: [google-t5/t5-small, HuggingFaceTB/SmolLM2-135M]
    augment: [none, spans]
    method: [baseline, met]
comparisons:
  t5-small + MET: t5-small
  t5-small + spans: t5-small
  t5-small + spans + MET: t5-small + spans
  SmolLM2-135M + MET: SmolLM2-135M
  SmolLM2-135M + spans: SmolLM2-135M
  SmolLM2-135M + spans + MET: SmolLM2-135M + spans
