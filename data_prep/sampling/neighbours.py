"""MAML's neighbours: the nearest other sources by token Levenshtein distance."""

import hashlib
import io
import logging
from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from data_prep.base import storage
from data_prep.base.errors import InputError
from data_prep.base.pairs import Sentence

logger = logging.getLogger(__name__)

_BLOCK_BYTES = 2**26
_FARTHEST = 254  # Distances are kept in one byte; 255 marks the source itself.


def nearest_sources(sources: Sequence[Sentence], count: int, threads: int = 1) -> np.ndarray:
    """Return the indices (N, min(count, N - 1)) of each of N sources' nearest others."""
    if len(sources) < 2:
        raise InputError("MAML needs at least two different sources in the training set")
    count = min(count, len(sources) - 1)
    # One character to a token lets rapidfuzz compare many sentences at once.
    letters: dict[str, str] = {}
    texts = ["".join(letters.setdefault(w, chr(len(letters))) for w in words) for words in sources]
    rng = np.random.default_rng(0)
    nearest = np.empty((len(texts), count), dtype=np.int32)
    block = max(1, _BLOCK_BYTES // len(texts))
    for start in range(0, len(texts), block):
        distances = cdist(
            texts[start : start + block],
            texts,
            scorer=Levenshtein.distance,
            score_cutoff=_FARTHEST - 1,
            dtype=np.uint8,
            workers=threads,
        )
        for row, distance in enumerate(distances, start):
            distance[row] = _FARTHEST + 1
            nearest[row] = _smallest(distance, count, rng)
    return nearest


def _smallest(distances: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Indices of the `count` smallest, with ties broken at random and not by file order."""
    radius = int(distances.min())
    while np.count_nonzero(distances <= radius) < count:
        radius += 1
    close = rng.permutation(np.flatnonzero(distances <= radius))
    return close[np.argsort(distances[close], kind="stable")[:count]]


def cached_nearest_sources(sources: Sequence[Sentence], count: int, threads: int = 1) -> np.ndarray:
    key = hashlib.sha256(repr((list(sources), count)).encode()).hexdigest()
    path = storage.cache_folder() / "neighbours" / f"{key}.npy"
    try:
        return np.load(path)
    except (OSError, ValueError, EOFError):
        logger.info(f"finding the neighbours of {len(sources):,} sources, to be kept in {path}")
    nearest = nearest_sources(sources, count, threads)
    buffer = io.BytesIO()
    np.save(buffer, nearest)
    try:
        storage.write_whole(path, buffer.getvalue())
    except OSError as error:
        logger.warning(f"the neighbours were not cached: {error}")
    return nearest
