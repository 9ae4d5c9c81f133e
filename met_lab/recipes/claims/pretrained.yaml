title: Span substitution and MET on a pretrained model
seeds: 3
grids:
  - benchmark: geoquery/query
    model: pretrained
    --pretrained: google-t5/t5-small
    augment: [none, spans]
    method: [baseline, met]
    --met-bf16: true
  - benchmark: geoquery/query
    model: pretrained
    --pretrained: google-t5/t5-small
    augment: spans
    control: true
    --met-bf16: true
