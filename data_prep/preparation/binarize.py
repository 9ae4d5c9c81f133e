"""The files that fairseq-preprocess would make of a folder's text, byte for byte.

Its own command spends most of its time starting, and making a tensor of each sentence.
"""

import struct
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path

from data_prep.base.pairs import Pair, Sentence
from data_prep.preparation.folder import SOURCE, TARGET, write_lines

_END, _UNKNOWN, _SPECIAL_SYMBOLS = 2, 3, 4
# fairseq's code for each type of id, and the vocabulary above which it takes the wider one.
_TYPE_CODES, _NARROW_VOCABULARY = {"<u2": 8, "<u4": 9}, 65_500


def binarize(folder: Path, subsets: Mapping[str, Sequence[Pair]]) -> None:
    """Write dictionaries, from the training pairs alone, and each subset's binary files."""
    for side, language in enumerate((SOURCE, TARGET)):
        counts = Counter(chain.from_iterable(pair[side] for pair in subsets["train"]))
        words = sorted(counts, key=lambda word: (-counts[word], word))
        write_lines(folder, f"dict.{language}.txt", (f"{word} {counts[word]}" for word in words))
        ids = defaultdict(lambda: _UNKNOWN, {w: n for n, w in enumerate(words, _SPECIAL_SYMBOLS)})
        kind = "<u2" if _SPECIAL_SYMBOLS + len(words) < _NARROW_VOCABULARY else "<u4"
        for subset, pairs in subsets.items():
            sentences = [pair.target if side else pair.source for pair in pairs]
            _write(folder / f"{subset}.{SOURCE}-{TARGET}.{language}", sentences, ids, kind)


def _write(stem: Path, sentences: Sequence[Sentence], ids: Mapping[str, int], kind: str) -> None:
    import numpy as np

    rows = ((*map(ids.__getitem__, sentence), _END) for sentence in sentences)
    tokens = np.fromiter(chain.from_iterable(rows), kind)
    sizes = np.array([len(sentence) + 1 for sentence in sentences], "<i4")
    offsets = (sizes.cumsum(dtype="<i8") - sizes) * tokens.itemsize
    header = b"MMIDIDX\0\0" + struct.pack("<QBQ", 1, _TYPE_CODES[kind], len(sizes))
    Path(f"{stem}.bin").write_bytes(tokens.tobytes())
    Path(f"{stem}.idx").write_bytes(header + sizes.tobytes() + offsets.tobytes())
