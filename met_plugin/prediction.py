"""A finished run as a function from the user's text to the user's text."""

import json
import os
import pickle
import sys
import unicodedata
import warnings
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from fairseq import checkpoint_utils, utils
from fairseq.models import ARCH_MODEL_REGISTRY
from fairseq.tasks import TASK_REGISTRY
from omegaconf import open_dict

from data_prep.base import errors
from data_prep.base.decoders import DECODER_FLAG, DECODERS
from data_prep.base.errors import InputError
from data_prep.base.plugins import PluginNames, load_plugins
from data_prep.base.storage import is_whole_zip
from data_prep.formats import UNCONVERTED
from data_prep.formats.characters import characters_and_tags
from data_prep.preparation.folder import SOURCE, TARGET, PreparedFolder
from data_prep.readers.rows import tokenize
from met_plugin.refusals import as_an_exception
from met_plugin.tasks.validation import copies, written

_ROWS_AT_ONCE = 128


class Predictor:
    """Made by `met_plugin.load`. `model` is the fairseq model, which may be moved to a GPU."""

    def __init__(self, model: Any, task: Any, search: Namespace, folder: PreparedFolder) -> None:
        from data_prep.benchmarks import find_target_format

        self.model, self._task, self._search = model.eval(), task, search
        self._spells = folder.manifest["options"].get("split_characters", False)
        benchmark = folder.manifest["options"].get("benchmark")
        self._decode = find_target_format(folder.manifest["target_format"], benchmark).decode

    def predict(self, sentences: Iterable[str]) -> list[str]:
        """Return one output for each sentence. A word that training lacks gets a warning."""
        if isinstance(sentences, str):
            raise TypeError("predict takes a list of sentences, not one string")
        sources = [self._source(text, number) for number, text in enumerate(sentences, 1)]
        known = self._task.source_dictionary
        if unknown := dict.fromkeys(word for row in sources for word in row if word not in known):
            listed = ", ".join(list(unknown)[:10]) + (", ..." if len(unknown) > 10 else "")
            fate = "can only be copied" if copies(self.model) else "mean nothing"
            warnings.warn(f"training lacks these words, so they {fate}: {listed}", stacklevel=2)
        outputs: list[tuple[str, ...]] = []
        for start in range(0, len(sources), _ROWS_AT_ONCE):
            batch = sources[start : start + _ROWS_AT_ONCE]
            with as_an_exception():
                outputs += map(self._decode, self._generate(batch), batch)
        if malformed := sum(output[:1] == (UNCONVERTED,) for output in outputs):
            text = f"{malformed} outputs are malformed, and begin with {UNCONVERTED}"
            warnings.warn(text, stacklevel=2)
        return [" ".join(output) for output in outputs]

    def _source(self, text: str, number: int) -> tuple[str, ...]:
        text = unicodedata.normalize("NFC", text)
        # `met inputs` prints a source that is split already.
        known = self._task.source_dictionary
        is_split = "\t" not in text and all(len(t) == 1 or t in known for t in text.split())
        if self._spells and not is_split:
            text = characters_and_tags(text)
        return tokenize(text, "source", Path("the input"), number)

    def _generate(self, sources: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
        task, known = self._task, self._task.source_dictionary
        rows = [torch.tensor([*map(known.index, source), known.eos()]) for source in sources]
        dataset = task.build_dataset_for_inference(rows, list(map(len, rows)))
        sample = dataset.collater([dataset[row] for row in range(len(rows))])
        device = next(self.model.parameters()).device
        sample = utils.apply_to_sample(lambda part: part.to(device), sample)
        generator = task.build_generator([self.model], self._search)
        beams = task.inference_step(generator, [self.model], sample)
        best = dict(zip(sample["id"].tolist(), beams, strict=True))
        return [written(task, self.model, best[at][0], source) for at, source in enumerate(sources)]


def _checkpoint(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"{path} is missing")
    damaged = InputError(f"{path} is damaged; remove the run's folder, and run it again")
    if not is_whole_zip(path):
        raise damaged
    try:
        return checkpoint_utils.load_checkpoint_to_cpu(str(path))
    except (RuntimeError, pickle.UnpicklingError):
        raise damaged from None


def load(run: str | os.PathLike, *, plugin: PluginNames = None) -> Predictor:
    """Load the checkpoint that a run scored, from a seed's folder or a result of met_lab.run."""
    load_plugins(plugin)
    run = Path(run).resolve()
    if not (run / "result.json").is_file():
        raise InputError(f"{run} has no result.json; give a finished run's folder, as .../seed1")
    try:
        result = json.loads((run / "result.json").read_bytes())
        which = "last" if result["dev_exact_match"] is None else "best"
        train, generate = (result["options"][stage] for stage in ("train", "generate"))
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{run / 'result.json'} is damaged") from None
    if "--arch" not in train:
        raise InputError(f"{run} trained no model")
    path = run / f"checkpoints/checkpoint_{which}.pt"
    for flag, registry in (("--arch", ARCH_MODEL_REGISTRY), ("--task", TASK_REGISTRY)):
        if train[flag] not in registry:
            raise InputError(f"{run} has {flag} {train[flag]}; give the plugin that defines it")
    state = _checkpoint(path)
    saved = state["cfg"].task
    # An exported model has its own data; and a sweep may have moved as a whole.
    places = run / "data", run.parent.parent.parent / "data" / Path(saved.data).name
    folder = PreparedFolder(next(filter(Path.is_dir, places), Path(saved.data)))
    if (run / "pretrained").is_dir():
        state["cfg"].model.pretrained = str(run / "pretrained")
    saved.data = str(folder.path)
    # fairseq would read these from the names of files that an exported model lacks.
    saved.source_lang, saved.target_lang = saved.source_lang or SOURCE, saved.target_lang or TARGET
    kinds = {"--beam": int, "--lenpen": float, "--max-len-a": float, "--max-len-b": int}
    search = {f[2:].replace("-", "_"): k(generate[f]) for f, k in kinds.items() if generate.get(f)}
    if cap := generate.get("--max-output-length"):
        saved.max_output_length = int(cap)
    if decoder := generate.get(DECODER_FLAG):
        if decoder not in DECODERS:
            raise InputError(f"{run} has the decoder {decoder}; give the plugin that defines it")
        with open_dict(saved):
            saved.met_decoder = decoder
    with as_an_exception():
        (model,), _, task = checkpoint_utils.load_model_ensemble_and_task([str(path)], state=state)
    return Predictor(model, task, Namespace(**search), folder)


def main() -> None:
    """Run `met predict` on the argument RUN, for a JSON list of sentences on standard input."""

    def predict() -> None:
        with warnings.catch_warnings(record=True) as caught:
            predictor = load(sys.argv[1])
            caught.clear()
            outputs = predictor.predict(json.load(sys.stdin))
        ours = [str(warning.message) for warning in caught if warning.filename == __file__]
        print(json.dumps({"outputs": outputs, "warnings": ours}))

    errors.run_command(predict)
