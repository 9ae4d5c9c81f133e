# The makers' own fairseq, on Python 3.10. See docs/install.md.
name: met-plugin
channels:
  - conda-forge
dependencies:
  - python=3.10
  - fairseq=0.12.3
  - pytorch>=2.4
  - scipy>=1.11
  - pip
  - pip:
      - -r requirements/base.txt
