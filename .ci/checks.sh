# What the install checks share. Sourcing this moves to a scratch folder with a clone in it.
set -euo pipefail
checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
git clone --quiet "$checkout" clone
export OMP_NUM_THREADS=1 PIP_QUIET=1
export PIP_COMPILE=0 # Python compiles the few modules that get imported.

# Run a function of this file in an environment and in an empty folder, and show its output only
# if it fails: check ENVIRONMENT FUNCTION [COMMAND TO RUN IT UNDER...]
check() {
  echo "$1: $2"
  (
    export PATH=$scratch/$1/bin:$PATH clone=$scratch/clone
    cd "$(mktemp -d -p "$scratch")"
    "${@:3}" bash -euo pipefail -c "$(declare -f "$2"); $2"
  ) >"$scratch/log" 2>&1 || { cat "$scratch/log" && exit 1; }
}

installs_from_the_wheelhouse() {
  python -m pip install --no-index --no-deps "$clone"/wheelhouse/*.whl
  # Nothing may be missing but torchaudio, which docs/install.md explains.
  PIP_QUIET=0 python -m pip check >broken.txt || true
  grep torchaudio broken.txt
  test "$(grep -vc torchaudio broken.txt)" = 0 || { cat broken.txt && exit 1; }
}

trains_with_fairseq() {
  met run toy --model lstm --method met --out sweep -- --max-update 20
  met report sweep --out report.html
  met recipes jiang/table10
  # A bare name finds an installed plugin, even one that is already imported.
  python -c 'import argparse, met_plugin, fairseq.utils as u; u.import_user_module(argparse.Namespace(user_dir="met_plugin"))'
  fairseq-train sweep/data/*/ --user-dir met_plugin --criterion met --arch lstm --optimizer adam \
    --batch-size 8 --max-update 2
}

works_without_fairseq() {
  python -c 'import importlib.util; assert not importlib.util.find_spec("fairseq")'
  python "$clone/examples/pytorch_loop.py" | grep 'exact match'
  met split "$clone/examples/robot.csv" --source-column command --target-column program \
    --by length --out split
  met prepare --train split/train.tsv --augment prim2primx --out augmented
  met prepare --train split/train.tsv --test split/test.tsv --dev-fraction 0 --out data
  met score data/text/test.tgt --data data --plain --out sweep --name Copy --seed 1
  met report sweep | grep 'Copy.*100'
  if met run toy --model lstm --out refused 2>said.txt; then exit 1; fi
  cat said.txt
  test "$(wc -l <said.txt)" = 1
  grep '^error: .*fairseq' said.txt
}

runs_the_trainer_example() {
  PYTHONPATH=$clone/tests python -c 'import pathlib, tiny_models; tiny_models.Saved(pathlib.Path())["t5"]'
  python "$clone/examples/huggingface_trainer.py" t5 --updates 2 | grep 'exact match'
}
