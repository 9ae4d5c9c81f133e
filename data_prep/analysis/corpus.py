"""The one analysis of a training set, which augmenters, negatives and scores all read."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

from data_prep.analysis.alignment import Aligner
from data_prep.analysis.classes import Classes, induce_classes
from data_prep.analysis.counts import Counts
from data_prep.analysis.cues import Cues
from data_prep.analysis.grammar import TargetGrammar
from data_prep.analysis.lexicon import Lexicon, jiang_lexicon, primitives_of, without_guesses
from data_prep.analysis.open_classes import find_open_classes
from data_prep.analysis.spelling import Spelling
from data_prep.analysis.syntax import Syntax
from data_prep.base.limits import FEW_PAIRS
from data_prep.base.pairs import Pair, Progress, Sentence, no_progress

LexiconRule = Literal["jiang", "alignment", "given"]

# The share of the target tokens that Jiang's rule explains in a formal language.
_EXPLAINED_IF_FORMAL = 0.9


class Analysis:
    """Each part is learnt when it is first read, unless it is given."""

    def __init__(
        self,
        pairs: Sequence[Pair],
        *,
        syntax: Syntax | None = None,
        spelling: Spelling | None = None,
        lexicon: Lexicon | None = None,
        rule: LexiconRule | None = None,
        classes: Classes | None = None,
        progress: Progress = no_progress,
    ) -> None:
        self.syntax = syntax or Syntax.learn(pairs)
        self.spelling = spelling or Spelling.learn(pairs)
        self._given = pairs
        self._lexicon, self._rule, self._classes = lexicon, rule, classes
        self._progress = progress

    def over(
        self, pairs: Sequence[Pair], lexicon: Lexicon, classes: Classes, *, same_syntax: bool = True
    ) -> "Analysis":
        """Return the analysis of these pairs after a rewriting, with some more known words."""
        return Analysis(
            pairs,
            syntax=self.syntax if same_syntax else None,
            spelling=self.spelling,
            lexicon=self.lexicon | lexicon,
            classes=self.classes | classes,
            progress=self._progress,
        )

    @cached_property
    def unbalanced(self) -> set[Sentence]:
        """The targets whose brackets do not pair up. They have no say in the analysis."""
        targets = {pair.target for pair in self._given}
        return {target for target in targets if not self.syntax.balanced(target)}

    @cached_property
    def counts(self) -> Counts:
        balanced = (pair for pair in self._given if pair.target not in self.unbalanced)
        return Counts(balanced, self.spelling)

    @property
    def pairs(self) -> list[Pair]:
        """The distinct pairs that are analyzed."""
        return self.counts.pairs

    @cached_property
    def aligner(self) -> Aligner:
        return Aligner(self.counts, self.syntax, self._progress)

    @cached_property
    def lexicon_rule(self) -> LexiconRule:
        """By default Jiang's rule, or alignment for a little data of which that explains less."""
        if self._lexicon is not None:
            return "given"
        if self._rule:
            return self._rule
        if len(self.pairs) > FEW_PAIRS:
            return "jiang"
        tokens = [token for token in self.counts.tokens if not self.syntax.is_syntax(token)]
        explained = set(jiang_lexicon(self.counts).values())
        return "jiang" if len(explained) >= _EXPLAINED_IF_FORMAL * len(tokens) else "alignment"

    @cached_property
    def lexicon(self) -> Lexicon:
        if self._lexicon is not None:
            return self._lexicon
        self._progress("finding the lexicon")
        if self.lexicon_rule == "jiang":
            return without_guesses(jiang_lexicon(self.counts), self.counts)
        return without_guesses(self.aligner.lexicon(), self.counts)

    @cached_property
    def primitives(self) -> Lexicon:
        """The entries for content words. A lexicon that was given is taken as it is."""
        if self.lexicon_rule == "given":
            return self.lexicon
        return primitives_of(self.lexicon, self.counts)

    @cached_property
    def classes(self) -> Classes:
        return self._classes or induce_classes(pair.source for pair in self.pairs)

    @cached_property
    def grammar(self) -> TargetGrammar:
        targets = list(dict.fromkeys(pair.target for pair in self.pairs))
        open_classes = find_open_classes(targets, self.syntax, self.lexicon)
        return TargetGrammar(targets, self.syntax, open_classes)

    @cached_property
    def cues(self) -> Cues:
        return Cues(self.counts, self.lexicon)

    def supports_the_target(self, pair: Pair) -> bool:
        return self.grammar.supports(pair.target)

    def supports(self, pair: Pair) -> bool:
        """Tell whether a new pair has a target of the grammar, which its source accounts for."""
        source, target, _ = pair
        if not self.grammar.supports(target) or self.cues.unmatched(source, target):
            return False
        return self.syntax.makes_trees or self.cues.forms_are_decided(source, target)
