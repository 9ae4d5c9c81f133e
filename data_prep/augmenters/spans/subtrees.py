"""The subtrees of a bracketed target that one unbroken span of its source stands for."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations_with_replacement, groupby, takewhile

from data_prep.analysis.corpus import Analysis
from data_prep.analysis.syntax import Node
from data_prep.augmenters.spans.parts import Part
from data_prep.base.pairs import Pair

_MOST_IMBALANCE, _MOST_LINKED_IF_IDLE, _LEAST_SHARE_SPOKEN = 0.4, 1.5, 0.9
_Links = Sequence[str | None]


def _span(links: _Links, inside: Counter[str], everywhere: Counter[str]) -> tuple[int, int] | None:
    """Return the one span that has each token's words in the same share as the subtree."""
    linked = [(at, token) for at, token in enumerate(links) if token]
    words = Counter(token for _, token in linked)
    scored = []
    for may_be_inside, group in groupby(linked, lambda link: link[1] in inside):
        run = list(group) if may_be_inside else []
        for first, last in combinations_with_replacement(range(len(run)), 2):
            taken = Counter(token for _, token in run[first : last + 1])
            if all(taken[t] == words[t] for t in inside if inside[t] == everywhere[t]):
                shares = (
                    taken[t] / words[t] - inside[t] / everywhere[t] for t in inside if words[t]
                )
                scored.append((max(map(abs, shares)), run[first][0], run[last][0] + 1))
    scored.sort()
    if not scored or scored[0][0] > _MOST_IMBALANCE:
        return None
    return None if scored[1:] and scored[1][0] == scored[0][0] else scored[0][1:]


def aligned_subtrees(pairs: Iterable[Pair], analysis: Analysis) -> list[Part]:
    aligned = [(pair, analysis.aligner.links(pair)) for pair in pairs]
    uses = Counter(
        (w, bool(t)) for p, links in aligned for w, t in zip(p.source, links, strict=True)
    )
    # A word that so often has no token only happens to stand beside one the other times.
    idle = {word for word, _ in uses if uses[word, True] < _MOST_LINKED_IF_IDLE * uses[word, False]}
    firm = [
        (pair, [None if word in idle else t for word, t in zip(pair.source, links, strict=True)])
        for pair, links in aligned
    ]
    rows = Counter(token for pair, _ in firm for token in set(pair.target))
    linked = Counter(token for _, links in firm for token in set(links))
    spoken = {token for token in rows if linked[token] >= _LEAST_SHARE_SPOKEN * rows[token]}
    return [part for pair, links in firm for part in _parts(pair, links, analysis, idle, spoken)]


def _parts(
    pair: Pair, links: _Links, analysis: Analysis, idle: set[str], spoken: set[str]
) -> Iterator[Part]:
    """Yield the subtrees that have a span. `spoken` tokens nearly always have a word."""
    target, everywhere, words = pair.target, Counter(pair.target), Counter(links)
    repeated = {token for token in spoken.intersection(target) if words[token] < everywhere[token]}
    nodes = list(analysis.syntax.tree(target).below())
    spans = {id(n): _span(links, Counter(target[n.start : n.end]), everywhere) for *_, n in nodes}
    names = {at for *_, n in nodes if n.head is None for at in range(n.start, n.end)}

    def without_names(start: int, end: int) -> tuple[str, ...]:
        return tuple(target[at] for at in range(start, end) if at not in names)

    def has_no_word_of_its_own(node: Node) -> bool:
        return any(spans[id(c)] == spans[id(node)] for c in node.children if c.head is not None)

    def parts_a_repeat(node: Node) -> bool:
        """Tell whether the node holds some, but not all, of the tokens that one word gives."""
        inside = Counter(target[node.start : node.end])
        return any(0 < inside[token] < everywhere[token] for token in repeated)

    for parent, place, node in nodes:
        is_an_item = node.head and analysis.grammar.takes_a_list(parent.label)
        span, slot = spans[id(node)], (parent.head, node.head if is_an_item else place)
        if not span or node.end - node.start == len(target) or has_no_word_of_its_own(node):
            continue
        if parts_a_repeat(node):
            continue
        left, right = pair.source[: span[0]][::-1], pair.source[span[1] :]
        spare = (len(list(takewhile(idle.__contains__, side))) for side in (left, right))
        yield Part(
            pair,
            *span,
            tokens=target[node.start : node.end],
            gaps=(target[: node.start], target[node.end :]),
            kind=node.head or slot,
            slot=slot,
            shape=without_names(node.start, node.end),
            surroundings=(without_names(0, node.start), without_names(node.end, len(target))),
            spare=(next(spare), next(spare)),
        )
