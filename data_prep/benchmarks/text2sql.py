"""ATIS and Scholar, as Finegan-Dollak et al. (2018) split them by query and by question."""

import json
import re
from functools import partial

from data_prep.base.pairs import Corpus, Pair, Sentence
from data_prep.benchmarks.base import BENCHMARKS, Benchmark, Hints
from data_prep.benchmarks.downloads import PublicFile
from data_prep.formats import TargetFormat

_COMMIT = "5050bad2309a93636ea4788d3660c9202bf11e0e"
_URL = f"https://raw.githubusercontent.com/jkkummerfeld/text2sql-data/{_COMMIT}/data"
_SHA256 = {
    "atis": "ce2d0bf341718061dc0e2ecc50d200b191121c762bb29c24b28749a2ebc9f4c7",
    "scholar": "390dc4f1851d78e323adc0ffcbeeb7ac98a6d4ee74fedbdf544a4ba540d98e93",
}


def sql_tokens(query: Sentence) -> Sentence:
    """Make each quote a token of its own, so that a model can copy the name inside it."""
    return tuple(re.findall(r'"|[^"\s]+', " ".join(query)))


def _load(name: str, split: str) -> Corpus:
    path = PublicFile(f"text2sql/{name}.json", _SHA256[name], f"{_URL}/{name}.json").fetch()
    subsets: dict[str, list[Pair]] = {"train": [], "dev": [], "test": []}
    for entry in json.loads(path.read_bytes()):
        target = sql_tokens((entry["sql"][0],))
        for question in entry["sentences"]:
            subset = entry["query-split"] if split == "query" else question["question-split"]
            subsets[subset].append(Pair(tuple(question["text"].split()), target))
    return Corpus(train=subsets["train"], valid=subsets["dev"], test=subsets["test"])


_FORMATS = {"plain": TargetFormat(sql_tokens, respaced=sql_tokens)}
for _name in _SHA256:
    _hints = Hints(has_few_rows=_name == "scholar", lexicon_rule="alignment")
    for _split in ("query", "question"):
        _benchmark = Benchmark(partial(_load, _name, _split), hints=_hints, target_formats=_FORMATS)
        BENCHMARKS.add(f"{_name}/{_split}", _benchmark, __name__)
