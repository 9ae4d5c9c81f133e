title: What a small language model scores on GeoQuery with a LoRA adapter
seeds: 3
grids:
  - benchmark: geoquery/query
    model: pretrained
    --pretrained: HuggingFaceTB/SmolLM2-135M
    --lora-rank: 8
