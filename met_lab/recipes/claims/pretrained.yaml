title: Language models on GeoQuery
seeds: 3
grids:
  - benchmark: geoquery/query
    model: pretrained
    --pretrained: google-t5/t5-small
    --met-bf16: true
  - benchmark: geoquery/query
    model: pretrained
    --pretrained: HuggingFaceTB/SmolLM2-135M
    augment: [none, spans]
    method: [baseline, met]
  - benchmark: geoquery/query
    model: prompted
    --pretrained: [HuggingFaceTB/SmolLM2-135M, HuggingFaceTB/SmolLM2-135M-Instruct]
    --retrieve: [random, bm25, cover]
    test_sample: 50
comparisons:
  SmolLM2-135M + MET: SmolLM2-135M
  SmolLM2-135M + spans: SmolLM2-135M
  SmolLM2-135M + spans + MET: SmolLM2-135M + spans
