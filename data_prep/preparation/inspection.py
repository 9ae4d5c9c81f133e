"""What a prepared folder gives training, for a user to read before it starts."""

import random
from collections import Counter
from collections.abc import Iterable
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from data_prep.analysis.classes import members_by_class
from data_prep.analysis.counts import Counts
from data_prep.analysis.names import count_names, with_whole_names
from data_prep.base.errors import InputError
from data_prep.base.pairs import Pair, Sentence
from data_prep.preparation.folder import (
    CLASSES,
    LEXICON,
    SOURCE,
    UNAUGMENTED,
    PreparedFolder,
    text_name,
)
from data_prep.readers.word_tables import read_word_table
from data_prep.sampling import negatives

_PAIRS_SHOWN = 10
# Where almost no pair has a negative, the search for a few to show must end.
_PAIRS_TRIED_FOR_EACH = 200


class Inspection(list[dict[str, object]]):
    """The rows of `met inspect --json`. Printed, it is the text that the command shows."""

    def __init__(self) -> None:
        self.lines: list[str] = []

    def __str__(self) -> str:
        return "\n".join(self.lines)

    def show(self, label: str, text: str) -> None:
        self.lines.append(f"{label:10} {text}")


class Drawing(NamedTuple):
    rule: str = negatives.DEFAULT_RULE
    edits: str = negatives.DEFAULT_EDITS
    # By default, the one that the folder was prepared with.
    seed: int | None = None
    epoch: int = 1


def word_diff(old: Sentence, new: Sentence) -> str:
    """Return the difference as git shows it: `walk [-twice-] {+thrice+}`."""
    parts: list[str] = []
    for kind, a, b, c, d in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if kind == "equal":
            parts += old[a:b]
        if kind in ("replace", "delete"):
            parts.append("[-" + " ".join(old[a:b]) + "-]")
        if kind in ("replace", "insert"):
            parts.append("{+" + " ".join(new[c:d]) + "+}")
    return " ".join(parts)


def _shuffled(rows: Iterable[int]) -> list[int]:
    """Files are often sorted, so their first rows would all look alike."""
    order = list(rows)
    random.Random(0).shuffle(order)
    return order


def _texts(pair: Pair) -> dict[str, str]:
    return {"source": " ".join(pair.source), "target": " ".join(pair.target)}


def inspect_negatives(folder: PreparedFolder, count: int | None, drawing: Drawing) -> Inspection:
    train, found, count = folder.pairs("train"), Inspection(), count or _PAIRS_SHOWN
    sampler = negatives.NegativeSampler(
        ((pair.source, pair.target) for pair in train),
        lambda: read_word_table(folder.path / CLASSES),
        drawing.rule,
        drawing.edits,
        folder.given_lexicon(),
    )
    seed = folder.manifest.seed if drawing.seed is None else drawing.seed
    found.show("negatives", f"{sampler.coverage:.0%} of the training pairs have one")
    for row in _shuffled(range(len(train)))[: count * _PAIRS_TRIED_FOR_EACH]:
        pair = train[row]
        if negative := sampler.for_row(row, seed, drawing.epoch):
            found.append({"id": row, **_texts(pair), "negative": " ".join(negative)})
            found.show("negative", word_diff(pair.source, negative))
            found.show("  is not", " ".join(pair.target))
        if len(found) == count:
            break
    return found


def inspect_augmented(folder: PreparedFolder, count: int | None) -> Inspection:
    """Show added pairs, each against the given pair that is most like it."""
    from rapidfuzz import fuzz, process

    if not folder.manifest.augmentation:
        raise InputError(f"{folder} has no added pairs, since it was prepared without --augment")
    if not folder.has(text_name(UNAUGMENTED, SOURCE)):
        raise InputError(f"{folder} does not tell which pairs were added; prepare it again")
    train, found = folder.pairs("train"), Inspection()
    given = {pair: " ".join(pair.source + pair.target) for pair in folder.pairs(UNAUGMENTED)}
    added = [row for row, pair in enumerate(train) if pair not in given]
    found.show("added", f"{len(added):,} of the {len(train):,} training pairs")
    for row in _shuffled(added)[: count or _PAIRS_SHOWN]:
        pair = train[row]
        nearest: Any = process.extractOne(
            " ".join(pair.source + pair.target), given, scorer=fuzz.ratio
        )
        origin = nearest[2]
        found.append({"id": row, **_texts(pair), "from": _texts(origin)})
        found.show("augmented", word_diff(origin.source, pair.source))
        found.show("  gives", word_diff(origin.target, pair.target))
    return found


def inspect_lexicon(folder: PreparedFolder, count: int | None) -> Inspection:
    lexicon, found = read_word_table(folder.path / LEXICON), Inspection()
    counts = Counts(folder.given_pairs())
    found.show("lexicon", f"{len(lexicon):,} entries, with the commonest first")
    for word in sorted(lexicon, key=lambda word: -counts.words[word])[:count]:
        token = lexicon[word]
        pairs, holds = counts.words[word], counts.together(word, token)
        found.append({"word": word, "token": token, "pairs": pairs, "holds": holds})
        found.show(word, f"-> {token:14} in {holds:,} of its {pairs:,} pairs")
    if names := count_names(with_whole_names(counts.pairs)):
        commonest = ", ".join(name for name, _ in names.most_common(count))
        found.show("names", f"{len(names):,} of several words, which move whole: {commonest}")
    return found


def inspect_classes(folder: PreparedFolder, count: int | None) -> Inspection:
    classes, found = members_by_class(read_word_table(folder.path / CLASSES)), Inspection()
    pairs = Counter(word for pair in folder.pairs("train") for word in set(pair.source))
    found.show(
        "classes", f"{len(classes):,}, with the largest first, and its commonest words first"
    )
    for name in sorted(classes, key=lambda name: -len(classes[name]))[:count]:
        words = sorted(classes[name], key=lambda word: -pairs[word])
        found.append({"class": name, "words": words})
        found.show(name, " ".join(words))
    return found
