title: The choice of examples matters to a prompted model
seeds: 3
grids:
  - benchmark: geoquery/query
    model: prompted
    --pretrained: [HuggingFaceTB/SmolLM2-135M, HuggingFaceTB/SmolLM2-135M-Instruct]
    --retrieve: [random, bm25, cover]
    test_sample: 50
comparisons:
  SmolLM2-135M, prompted (retrieve random): SmolLM2-135M, prompted
  SmolLM2-135M, prompted (retrieve cover): SmolLM2-135M, prompted
