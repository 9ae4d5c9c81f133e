"""A task's data for a pretrained model: sources stay words, and targets become its subwords.

fairseq's commands take hold of the task and its dictionaries before they know the model, so
`adapt` changes those very objects.
"""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from fairseq import utils
from fairseq.data import Dictionary, data_utils
from fairseq.tasks.translation import TranslationTask
from torch import Tensor

from data_prep.base.errors import InputError
from data_prep.base.notices import Notice, Weight, notify
from data_prep.preparation.folder import PreparedFolder
from met_plugin.pretrained.subwords import Subwords
from met_plugin.refusals import refuse, refusing_bad_input
from met_plugin.settings import elsewhere

_LONGEST_CHECKED = 500


class _WithTheModelsSpecials(Dictionary):
    def _start(self, subwords: Subwords, reserved: int) -> None:
        self.pad_index, self.eos_index, self.unk_index = subwords.pad, subwords.eos, subwords.unk
        self.bos_index, self.nspecial, self._subwords = subwords.eos, reserved, subwords
        # A word has no space, so none is taken for one of these.
        self.symbols = [f"id {number}" for number in range(reserved)]
        self.count = [1] * reserved
        self.indices: dict[str, int] = {}


class OpenWords(_WithTheModelsSpecials):
    """A source dictionary that gives an id to every word, so that the encoder can spell it."""

    def __init__(self, subwords: Subwords, words: Iterable[str]) -> None:
        self._start(subwords, max(subwords.pad, subwords.eos, subwords.unk) + 1)
        for word in words:
            self.add_symbol(word)

    def __contains__(self, word: str) -> bool:
        return not self._subwords.lost_words([word], is_target=False)

    def index(self, word: str) -> int:
        return self.add_symbol(word)

    def add_symbol(self, word: str, n: int = 1, overwrite: bool = False) -> int:
        if word not in self.indices:
            self.indices[word] = len(self.symbols)
            self.symbols.append(word)
            self.count.append(n)
        return self.indices[word]


class TargetSubwords(_WithTheModelsSpecials):
    """A dictionary of subwords that reads and prints whole words, as scoring needs them."""

    def __init__(self, subwords: Subwords) -> None:
        self._start(subwords, len(subwords))

    def string(
        self,
        tensor: Tensor,
        bpe_symbol: str | None = None,
        escape_unk: bool = False,
        unk_string: str | None = None,
        **_: Any,
    ) -> str:
        words = self._subwords.words(tensor.tolist(), unk_string or self.unk_string(escape_unk))
        return data_utils.post_process(" ".join(words), bpe_symbol)

    def encode_line(self, line: str, append_eos: bool = True, **_: Any) -> Tensor:
        return torch.IntTensor(self._subwords.target(line.split())[: None if append_eos else -1])


class _ReadsText(TranslationTask):
    """A task that reads the text files, since the binary ones lack the words new to training."""

    subwords: Subwords
    position_limit: int
    lacks_languages: bool

    def load_dataset(
        self, split: str, epoch: int = 1, combine: bool = False, **kwargs: Any
    ) -> None:
        is_training = split == self.cfg.train_subset
        if is_training and self.lacks_languages:
            refuse(
                "this model marks each text with its language; give --pretrained-source-lang and "
                "--pretrained-target-lang, such as en_XX for mBART or eng_Latn for NLLB"
            )
        super().load_dataset(split, epoch, combine, **kwargs)
        shards = utils.split_paths(self.cfg.data)
        shard = shards[(epoch - 1) % len(shards) if is_training else 0]
        with refusing_bad_input():
            folder = PreparedFolder(Path(shard))
            sides = self.cfg.source_lang, self.cfg.target_lang
            sources, targets = ([row.split() for row in folder.lines(split, s)] for s in sides)
        self._name_lost_words(split, sources, is_target=False)
        self._name_lost_words(split, targets, is_target=True)
        pairs, words = self.datasets[split], self.source_dictionary
        pairs.src = [torch.tensor([*map(words.index, row), words.eos()]) for row in sources]
        pairs.tgt = [torch.tensor(self.subwords.target(row)) for row in targets]
        pairs.target_words = list(map(tuple, targets))
        pairs.sizes = np.array([list(map(len, side)) for side in (pairs.src, pairs.tgt)]).T
        pairs.src_sizes, pairs.tgt_sizes = pairs.sizes.T
        if is_training:
            self._check_lengths(folder)
            subwords = self.target_dictionary
            subwords.count = torch.cat(pairs.tgt).bincount(minlength=len(subwords)).tolist()

    def _check_lengths(self, folder: PreparedFolder) -> None:
        """Refuse a target that is too long, even in a subset that is only read after training."""
        subwords, cfg = self.subwords, self.cfg
        for subset in filter(folder.manifest["hashes"].__contains__, ("train", "valid", "test")):
            texts = (folder.lines(subset, side) for side in (cfg.source_lang, cfg.target_lang))
            pairs = sorted(zip(*texts, strict=True), key=lambda pair: -len("".join(pair)))
            for source, target in pairs[:_LONGEST_CHECKED]:
                length, prompt = len(subwords.target(target.split())), 0
                if subwords.is_decoder_only:
                    prompt = len(subwords.source(source.split()))
                limit = min(cfg.max_target_positions, self.position_limit - prompt)
                if length > limit and not elsewhere(
                    cfg, "dataset.skip_invalid_size_inputs_valid_test"
                ):
                    refuse(
                        f"the {subset} target of {source[:40]!r} has {length:,} subwords, and "
                        f"the model or --max-target-positions leaves room for {limit:,}"
                    )

    def _name_lost_words(self, split: str, rows: Sequence[list[str]], is_target: bool) -> None:
        if lost := [words for row in rows if (words := self.subwords.lost_words(row, is_target))]:
            side, fate = ("targets", "count as wrong") if is_target else ("sources", "lose it")
            text = (
                f"{len(lost):,} {split} {side} hold a word that training lacks and the tokenizer "
                f"cannot write, such as {lost[0][0]!r}; they {fate}"
            )
            weight: Weight = "changes the reading" if is_target else "detail"
            notify(Notice(f"lost_words_in_{split}_{side}", weight, text))


def training_words(task: Any) -> list[str]:
    """Return the words of the stored dictionaries, since `adapt` replaces the task's own."""
    first = Path(utils.split_paths(task.cfg.data)[0])
    sides = task.cfg.source_lang, task.cfg.target_lang
    dictionaries = [Dictionary.load(str(first / f"dict.{side}.txt")) for side in sides]
    return [word for each in dictionaries for word in each.symbols[each.nspecial :]]


def check_task(task: Any) -> None:
    if not isinstance(task, TranslationTask):
        raise InputError("--arch pretrained needs a translation task")
    for shard in utils.split_paths(task.cfg.data):
        if not PreparedFolder.if_ours(Path(shard)):
            raise InputError(f"--arch pretrained reads text, so `met prepare` must make {shard}")
    for name in ("truncate_source", "num_batch_buckets", "left_pad_target"):
        if getattr(task.cfg, name):
            raise InputError(f"--arch pretrained cannot take --{name.replace('_', '-')}")


def adapt(task: Any, subwords: Subwords, position_limit: int, lacks_languages: bool) -> None:
    source, target = task.source_dictionary, task.target_dictionary
    if isinstance(task, _ReadsText):  # By an earlier model of an ensemble.
        if (len(task.subwords), task.subwords.new_words) != (len(subwords), subwords.new_words):
            raise InputError("the models of an ensemble need one tokenizer")
        return
    words, per_word = source.symbols[source.nspecial :], _subwords_per_word(target, subwords)
    source.__class__, target.__class__ = OpenWords, TargetSubwords
    source.__init__(subwords, words)
    target.__init__(subwords)
    # The default caps suit whole words.
    cfg, defaults = task.cfg, getattr(type(task), "__dataclass")
    if getattr(cfg, "max_output_length", 0) == getattr(defaults, "max_output_length", None):
        cfg.max_output_length = math.ceil(cfg.max_output_length * per_word)
    if cfg.max_target_positions == defaults.max_target_positions:
        cfg.max_target_positions = position_limit
    facts = {"position_limit": position_limit, "lacks_languages": lacks_languages}
    kinds = _ReadsText, type(task)
    task.__class__ = type(type(task).__name__, kinds, facts | {"subwords": subwords})


def _subwords_per_word(dictionary: Dictionary, subwords: Subwords) -> float:
    """Return the mean over the training targets' words, with one more for each space."""
    counts = list(zip(dictionary.symbols, dictionary.count, strict=True))[dictionary.nspecial :]
    spelt = sum(count * len(subwords.target([word])) for word, count in counts)
    return spelt / max(1, sum(count for _, count in counts))
