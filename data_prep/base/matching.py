"""What counts as an exact match: one rule for the scorer and `met score`."""

from collections.abc import Mapping, Sequence

# fairseq prints an unknown word as the first in outputs and as the second in references.
UNKNOWN = "<unk>"
UNKNOWN_IN_REFERENCE = "<<unk>>"
FAIRSEQ_LENGTH_CAP = 200
# Begins the line in which the plugin tells `met score` how fairseq-generate decoded.
SETTINGS_LINE = "Decoding with: "


def is_match(output: str, reference: str) -> bool:
    """Return whether both have the same tokens in order. An unknown word never matches."""
    tokens = output.split()
    return tokens == reference.split() and UNKNOWN not in tokens


def with_unknowns_copied(
    output: Sequence[str], source: Sequence[str], attended: Mapping[int, int] | None
) -> tuple[str, ...]:
    """Return the output with each <unk> as the source word whose place `attended` gives."""
    words = {at: source[place] for at, place in (attended or {}).items() if place < len(source)}
    return tuple(words.get(at, t) if t == UNKNOWN else t for at, t in enumerate(output))


def hopeless_length(longest_reference: int) -> int:
    """Return a length at which an output can no longer be right, in any order or spelling."""
    return 2 * longest_reference + 10


def percent(count: float, total: float) -> float:
    return 100 * count / total if total else 0.0


def cut_short_warning(outputs: Sequence[str], references: Sequence[str]) -> str | None:
    """Return a warning if a cap seems to have stopped outputs before their references end."""
    cap = max((len(output.split()) for output in outputs), default=0)
    cut = 0
    for output, reference in zip(outputs, references, strict=True):
        produced, wanted = output.split(), reference.split()
        if len(produced) == cap < len(wanted):
            cut += cap == FAIRSEQ_LENGTH_CAP or produced == wanted[:cap]
    # A lone short output is more likely the model's own mistake.
    if cut < (1 if cap == FAIRSEQ_LENGTH_CAP else 2):
        return None
    return (
        f"{cut:,} outputs stop at {cap} tokens, the longest length here, before their "
        "references end; if decoding was capped there, raise --max-len-b"
    )
