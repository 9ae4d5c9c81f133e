"""What an output's form tells: whether it is well formed, and what kind of error it has."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import groupby

from data_prep.analysis.corpus import Analysis
from data_prep.analysis.tree_rules import Arities, find_arities, has_possible_arities
from data_prep.base.matching import UNKNOWN, percent
from data_prep.base.pairs import Sentence
from data_prep.metrics import VALIDATORS
from data_prep.preparation.folder import LEXICON, TARGET, PreparedFolder
from data_prep.readers.word_tables import read_word_table
from met_lab.scoring.predictions import Prediction, target_format_of


class Forms:
    """A subset's outputs and references in the folder's target format. Shares are in percent."""

    def __init__(
        self,
        folder: PreparedFolder,
        subset: str,
        rows: Sequence[Prediction],
        encoded: Sequence[str],
    ) -> None:
        self._folder, self._syntax = folder, folder.syntax
        self._outputs = [tuple(text.split()) for text in encoded]
        self._references = [tuple(text.split()) for text in folder.lines(subset, TARGET)]
        self._known = set(self._references)
        self._wrong = [row for row in rows if not row.correct]

    def _share(self, count: int) -> float:
        return percent(count, len(self._outputs))

    @cached_property
    def _arities(self) -> tuple[Arities, Arities]:
        """Those of training, and those of the references, which are possible by definition."""
        trained = self._folder.manifest.arities
        if trained is None:
            trained = Analysis(self._folder.given_pairs(), syntax=self._syntax).grammar.arities
        trees = map(self._syntax.tree, filter(self._syntax.balanced, self._known))
        return trained, find_arities(trees)

    def _is_possible(self, target: Sentence) -> bool:
        if target in self._known:
            return True
        if not self._syntax.balanced(target):
            return False
        is_a_tree = self._syntax.makes_trees
        return not is_a_tree or has_possible_arities(self._syntax.tree(target), *self._arities)

    @cached_property
    def _malformed(self) -> set[int]:
        validator, found = VALIDATORS.get(self._folder.manifest.validator or ""), set()
        for row in self._wrong:
            # An output that does not convert from the target format holds an unknown word too.
            output = tuple(row.output.split())
            is_possible = (
                output and UNKNOWN not in output and self._is_possible(self._outputs[row.id])
            )
            if not is_possible or (validator and not validator(tuple(row.source.split()), output)):
                found.add(row.id)
        return found

    def well_formed(self) -> float:
        """Count the balanced ones with possible numbers of arguments that pass the validator."""
        return self._share(len(self._outputs) - len(self._malformed))

    def error_kinds(self) -> dict[str, float]:
        """Count those with only a wrong argument, those with a wrong structure, and the rest."""
        kinds = Counter(map(self._kind_of_error, self._wrong))
        return {kind: self._share(kinds[kind]) for kind in ("argument", "structure", "malformed")}

    def _kind_of_error(self, row: Prediction) -> str:
        if row.id in self._malformed:
            return "malformed"
        ours, theirs = (
            self._skeleton(side[row.id], row) for side in (self._outputs, self._references)
        )
        return "argument" if ours == theirs else "structure"

    def _skeleton(self, target: Sentence, row: Prediction) -> list[object]:
        """Return a tree's functions as they nest, or a sequence with a blank for each name."""
        if self._syntax.makes_trees:
            nodes = self._syntax.tree(target).below()
            return [(node.head, len(node.children)) for *_, node in nodes]
        copies = {UNKNOWN, *self._folder.manifest.spelling.copies(row.source.split())}
        runs = groupby(target, lambda t: t in self._primitives or t in copies or t.isdecimal())
        return [len(list(run)) if is_a_name else tuple(run) for is_a_name, run in runs]

    @cached_property
    def _primitives(self) -> set[str]:
        manifest = self._folder.manifest
        tokens = set(read_word_table(self._folder.path / LEXICON).values())
        tokens.update(manifest.fresh_target_tokens)
        tokens.difference_update(manifest.no_primitives)
        return set(filter(target_format_of(self._folder).may_be_a_primitive, tokens))

    def errors(self) -> dict[str, float]:
        """Count those that are right but for primitives, and the rest (Jiang et al., Table 8)."""
        primitive = sum(map(self._has_only_wrong_primitives, self._wrong))
        structural = len(self._wrong) - primitive
        return {"primitive": self._share(primitive), "structural": self._share(structural)}

    def _has_only_wrong_primitives(self, row: Prediction) -> bool:
        output, reference = self._outputs[row.id], self._references[row.id]
        if len(output) != len(reference):
            return False
        swaps = [two for two in zip(output, reference, strict=True) if two[0] != two[1]]
        return bool(swaps) and all(token in self._primitives for two in swaps for token in two)

    def repeats_of_training(self) -> dict[str, float]:
        """Count the outputs, wrong outputs and references that are some training target."""
        seen = set(self._folder.lines("train", TARGET))
        sides = {
            "outputs": self._outputs,
            "wrong_outputs": [self._outputs[row.id] for row in self._wrong],
            "references": self._references,
        }
        return {
            name: self._share(sum(" ".join(target) in seen for target in targets))
            for name, targets in sides.items()
        }
