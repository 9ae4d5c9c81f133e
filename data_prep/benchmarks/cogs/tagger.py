"""NLTK's English part-of-speech tagger."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from data_prep.analysis.classes import Classes
from data_prep.base.pairs import Sentence
from data_prep.benchmarks.downloads import PublicFile

_NAME = "averaged_perceptron_tagger_eng"
URL = (
    "https://raw.githubusercontent.com/nltk/nltk_data/550b6625bcef1f2abff2ff770a5a0d272c9c6b2a"
    f"/packages/taggers/{_NAME}.zip"
)
_ARCHIVE_SHA256 = "6025f530624335c67d6547d44757b357b4e79bae030a0383e9887a92c1718f0b"
# In the order in which NLTK takes them.
SHA256 = {
    "weights": "789e8e35f6fac656d9b7eccea29ba4e8a137cbb5b525dd31f39e4291a9e80832",
    "tagdict": "4c713731cb06727736962bc8cd94ad919217a040e76691059af99bc0c2c9c246",
    "classes": "d152ffa69d45b8357276341a3d592c6c025911d52ec0d9068d4f382560dd48b6",
}


def _part(part: str) -> Any:
    member = f"{_NAME}/{_NAME}.{part}.json"
    file = PublicFile(f"nltk_data/taggers/{member}", SHA256[part], URL, (_ARCHIVE_SHA256, member))
    return json.loads(file.fetch().read_bytes())


def load_tagger() -> Any:
    """Load NLTK's copy of the tagger, or else fetch it like any public file."""
    from nltk.tag import PerceptronTagger

    try:
        return PerceptronTagger()
    except (LookupError, OSError):
        return PerceptronTagger.decode_json_obj([_part(part) for part in SHA256])


def tag_classes(sources: Sequence[Sentence]) -> Classes:
    """Return each word's commonest part-of-speech tag."""
    tagger = load_tagger()
    tags: dict[str, Counter[str]] = defaultdict(Counter)
    for source in sources:
        for word, tag in tagger.tag(list(source)):
            tags[word][tag] += 1
    return {word: tags[word].most_common(1)[0][0] for word in sorted(tags)}
