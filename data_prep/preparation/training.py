"""From training pairs to what a model trains on. It needs no file and no test set."""

import random
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from data_prep.analysis.classes import Classes
from data_prep.analysis.corpus import Analysis
from data_prep.analysis.lexicon import Lexicon
from data_prep.augmenters import find_augmenters
from data_prep.augmenters.base import AUGMENTERS, Augmented, Request, check_row_count
from data_prep.augmenters.rewriting import on_trees, on_whole_names
from data_prep.base.errors import InputError
from data_prep.base.limits import MAX_SENTENCE_TOKENS
from data_prep.base.notices import Notice
from data_prep.base.pairs import Pair, Progress, no_progress, source_words, target_words
from data_prep.base.users_files import recording_reads
from data_prep.formats import TargetFormat
from data_prep.metrics import VALIDATORS
from data_prep.preparation.corpus import find_benchmark
from data_prep.preparation.manifest import Augmentation
from data_prep.preparation.options import PrepareOptions
from data_prep.readers.word_tables import read_word_table

_GIANT_CLASS_SHARE = 0.9


@dataclass
class Training:
    # In the target format: before augmentation, and as the model sees them.
    given: list[Pair]
    pairs: list[Pair]
    analysis: Analysis
    # With the words that augmenters made up.
    classes: Classes
    fresh_lexicon: Lexicon = field(default_factory=dict)
    augmentation: dict[str, Augmentation] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # The lines of the files that augmenters add to the folder, by name.
    files: dict[str, list[str]] = field(default_factory=dict)
    # The files that a plugin's augmenter read.
    opened: list[Path] = field(default_factory=list)

    @property
    def given_lexicon(self) -> Lexicon:
        """The entries that the user vouches for, with those of their made-up variants."""
        is_given = self.analysis.lexicon_rule == "given"
        return self.fresh_lexicon | self.analysis.lexicon if is_given else {}

    @property
    def notices(self) -> list[Notice]:
        """The reasons why a method cannot work on these pairs."""
        return [Notice(kind, "detail", text) for kind, text in self._obstacles()]

    def _obstacles(self) -> Iterator[tuple[str, str]]:
        if not self.analysis.lexicon:
            yield "empty_lexicon", "the lexicon is empty, so no word can be renamed; give --lexicon"
        if any(each.rows_of_two_clauses == 0 for each in self.augmentation.values()):
            text = "no training pair joins two others, so artificial.by_clause changes nothing"
            yield "no_clauses", text
        words = source_words(self.given)
        largest = max(Counter(self.classes.get(word, word) for word in words).values())
        if len(set(self.classes.values())) == len(self.classes):
            text = "no class has two words, so MET has no word to substitute; give --classes"
            yield "no_classes", text
        elif largest > _GIANT_CLASS_SHARE * len(words):
            text = (
                f"one class holds {largest:,} of {len(words):,} words, so most of MET's negatives "
                "may be ungrammatical; give --classes"
            )
            yield "one_class", text


def build_training(
    pairs: Sequence[Pair],
    options: PrepareOptions,
    *,
    added_later: Sequence[Pair] = (),
    reserved: Collection[str] = (),
    progress: Progress = no_progress,
) -> Training:
    """Format, analyze and augment the pairs.

    No augmenter sees the pairs that are `added_later`, or makes up a word that is `reserved`.
    """
    check_row_count(len(pairs) + len(added_later))
    target_format = find_benchmark(options).target_formats[options.format_name]
    if options.benchmark and options.train:
        check_reversible(pairs, options.format_name, target_format)
    early, late = (formatted("train", each, target_format) for each in (pairs, added_later))
    given = early + late
    analysis = _analyze(early, given, options, progress)
    training = Training(given, early, analysis, dict(analysis.classes))
    if unbalanced := {n: p for n, p in enumerate(early, 1) if p.target in analysis.unbalanced}:
        training.notes.append(_describe_unbalanced(unbalanced))
        if options.augment != "none":
            training.pairs = [pair for pair in early if pair.target not in analysis.unbalanced]
            late = [*unbalanced.values(), *late]
    _augment(training, options, source_words(given) | target_words(given) | {*reserved}, progress)
    training.pairs = training.pairs + late
    words = source_words(training.pairs)
    if options.classes:
        # Only now are the made-up words known, which an edited classes.tsv may list.
        known = None if options.train_size else words
        training.classes |= read_word_table(options.classes, known, None, options.encoding, True)
    training.classes = {word: name for word, name in training.classes.items() if word in words}
    return training


def formatted(subset: str, pairs: Sequence[Pair], target_format: TargetFormat) -> list[Pair]:
    encoded = [p._replace(target=target_format.encoded(p.target, p.source)) for p in pairs]
    for pair in encoded:
        if len(pair.target) > MAX_SENTENCE_TOKENS:
            raise InputError(
                f"the {subset} target of {' '.join(pair.source)[:60]!r} splits into "
                f"{len(pair.target):,} tokens, above the limit of {MAX_SENTENCE_TOKENS:,}"
            )
    return encoded


def check_reversible(pairs: Sequence[Pair], name: str, target_format: TargetFormat) -> None:
    """Refuse a user's pair that does not fit a format which was made for a benchmark's."""
    for number, (source, target, _) in enumerate(pairs, 1):
        with suppress(IndexError, ValueError, RecursionError):
            restored = target_format.decode(target_format.encoded(target, source), source)
            if restored == target_format.respaced(target):
                continue
        raise InputError(
            f"the {name} target format cannot hold the target of training pair {number} "
            f"({' '.join(source)[:40]!r}); use --target-format plain"
        )


def _analyze(
    pairs: list[Pair], with_later: list[Pair], options: PrepareOptions, progress: Progress
) -> Analysis:
    benchmark = find_benchmark(options)
    read_table = partial(read_word_table, encoding=options.encoding, by_a_user=True)
    lexicon = None
    if options.lexicon and options.train_size:
        # It is the lexicon of the whole training set, of which some entries are now unused.
        words, tokens = source_words(pairs), target_words(pairs)
        entries = read_table(options.lexicon).items()
        lexicon = {word: token for word, token in entries if word in words and token in tokens}
    elif options.lexicon:
        lexicon = read_table(options.lexicon, source_words(pairs), target_words(pairs))
    progress("finding word classes")
    if options.classes:
        classes = _own_classes(read_table(options.classes), source_words(with_later))
    else:
        classes = benchmark.word_classes([pair.source for pair in with_later])
    rule = options.lexicon_rule or (benchmark.hints.lexicon_rule if options.benchmark else None)
    return Analysis(pairs, lexicon=lexicon, rule=rule, classes=classes, progress=progress)


def _own_classes(listed: Classes, words: set[str]) -> Classes:
    """Add a class of its own for each word that the user's file leaves out."""
    names = set(listed.values())
    classes = dict(listed)
    for word in sorted(words - listed.keys()):
        name = f"only_{word}"
        while name in names:
            name += "_"
        names.add(name)
        classes[word] = name
    return classes


def _describe_unbalanced(pairs: dict[int, Pair]) -> str:
    named = [f"{number} ({' '.join(pair.source)[:40]!r})" for number, pair in pairs.items()]
    more = f" and {len(named) - 5:,} more" if named[5:] else ""
    return (
        f"brackets do not pair up in training {'pairs' if named[1:] else 'pair'} "
        f"{', '.join(named[:5])}{more}; the model sees such a pair, but no augmenter does"
    )


def _augment(
    training: Training, options: PrepareOptions, taken: set[str], progress: Progress
) -> None:
    """Apply each augmenter in turn."""
    benchmark, rng = find_benchmark(options), random.Random(options.seed)
    unaugmented, analysis = training.pairs, training.analysis
    for name, augmenter in find_augmenters(options.augment).items():
        progress(f"augmenting with {name}")
        if training.augmentation:
            analysis = training.analysis.over(training.pairs, {}, training.classes)
        request = Request(
            name,
            training.pairs,
            analysis,
            rng,
            unaugmented=unaugmented,
            primitives=training.analysis.primitives,
            taken=taken,
            hints=benchmark.hints,
            target_format=benchmark.target_formats[options.format_name],
            progress=progress,
        )
        defaults = benchmark.hints.options.get(name, {})
        settings = augmenter.options(**{**defaults, **options.for_augmenter(name)})
        apply = partial(augmenter.apply, **dict(settings))
        if augmenter.wants_whole_names:
            apply = partial(on_whole_names, apply)
        with recording_reads() as opened:
            augmented = on_trees(apply, request) if augmenter.wants_trees else apply(request)
        if name in AUGMENTERS.origins:
            training.opened += opened
        _drop_invalid(augmented, request, options.validator)
        training.pairs = augmented.pairs
        training.fresh_lexicon |= augmented.lexicon
        for fresh, original in augmented.origins.items():
            training.classes.setdefault(fresh, training.classes[original])
        training.files |= augmented.files
        training.notes += augmented.notes
        recorded = settings.model_dump(mode="json", exclude_none=True) | augmented.facts
        training.augmentation[name] = Augmentation.model_validate(recorded)


def _drop_invalid(augmented: Augmented, request: Request, validator: str | None) -> None:
    """Drop the added pairs whose brackets do not pair up, or which the validator rejects."""
    given, syntax = set(request.pairs), request.analysis.syntax
    causes = {}
    for pair in dict.fromkeys(pair for pair in augmented.pairs if pair not in given):
        if not syntax.balanced(pair.target):
            causes[pair] = "for unpaired brackets"
        elif validator:
            target = request.target_format.decode(pair.target, pair.source)
            if not VALIDATORS[validator](pair.source, target):
                causes[pair] = f"by the validator {validator}"
    dropped = Counter(causes[pair] for pair in augmented.pairs if pair in causes)
    for cause, count in dropped.items():
        augmented.notes.append(f"{count:,} pairs of {request.name} are left out {cause}")
    augmented.pairs = [pair for pair in augmented.pairs if pair not in causes]
    if dropped and given.issuperset(augmented.pairs):
        raise InputError(f"{request.name} adds nothing: {augmented.notes[-1]}")
    if isinstance(new_rows := augmented.facts.get("new_rows"), int):
        augmented.facts["new_rows"] = new_rows - dropped.total()
