site_name: met-plugin
theme:
  name: readthedocs
  highlightjs: false
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - Start:
      - What it is for: index.md
      - install.md
      - tutorial.md
      - choosing.md
  - Guides:
      - run.md
      - tuning.md
      - own-data.md
      - splits.md
      - plugins.md
      - networks.md
      - decoding.md
      - pretrained.md
      - prompting.md
      - reports.md
      - scoring.md
      - sharing.md
      - hardware.md
      - fairseq.md
      - python.md
      - library.md
  - Reference:
      - data.md
      - formats.md
      - commands.md
      - flags.md
      - stability.md
      - glossary.md
  - Background:
      - methods.md
      - augmentation.md
      - protocol.md
      - statistics.md
      - results.md
      - runs.md
      - reproducing.md
      - performance.md
