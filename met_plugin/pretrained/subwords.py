"""Sentences of words as a pretrained model's ids, and back, with nothing lost on the way."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

from data_prep.base.errors import InputError
from data_prep.base.matching import UNKNOWN

# For a decoder-only model, it ends the source and the target. Such a model knows where a line
# ends, but takes hundreds of updates to learn to write its token for the end of a document.
LINE_BREAK = "\n"


class Subwords:
    """A training word that the tokenizer cannot write gets a new id, from `model_size` on."""

    def __init__(
        self,
        tokenizer: Any,
        model_size: int,
        training_words: Iterable[str],
        is_decoder_only: bool = False,
    ) -> None:
        self._tokenizer, self._model_size = tokenizer, model_size
        self.is_decoder_only = is_decoder_only
        self._specials = set(tokenizer.all_special_ids)
        self._writable: dict[tuple[str, bool], bool] = {}
        self.new_words = sorted(
            word
            for word in set(training_words)
            if not (self._can_write(word, False) and self._can_write(word, True))
        )
        self._new_ids = {word: model_size + at for at, word in enumerate(self.new_words)}
        self._source_frame, self._target_frame = self._frame(False), self._frame(True)
        self._size = self.network_size = model_size + len(self.new_words)
        self.pad, self.eos, self.unk = specials = [
            getattr(tokenizer, f"{name}_token_id") for name in ("pad", "eos", "unk")
        ]
        if is_decoder_only and self.eos is not None:
            # Such a tokenizer often has one token for all three, which fairseq must tell apart.
            self.pad, self.unk, self._size = self._size, self._size + 1, self._size + 2
            line_break = self._ids(LINE_BREAK, False)
            if line_break and self._tokenizer.decode(line_break[-1:]) == LINE_BREAK:
                self.eos = line_break[-1]
            self._source_frame = self._source_frame[0], [self.eos]
            self._target_frame = [], []
        elif len(set(specials) - {None}) < len(specials):
            raise InputError("its tokenizer needs three tokens: for padding, the end, and unknowns")

    def __len__(self) -> int:
        return self._size

    def _ids(self, text: str, is_target: bool, framed: bool = False) -> list[int]:
        side = {"text_target" if is_target else "text": text}
        return self._tokenizer(**side, add_special_tokens=framed, verbose=False)["input_ids"]

    def _text(self, ids: Sequence[int]) -> str:
        return self._tokenizer.decode(ids, clean_up_tokenization_spaces=False).strip()

    def _frame(self, is_target: bool) -> tuple[list[int], list[int]]:
        """Return the ids that the tokenizer puts before and after a sentence."""
        bare, framed = self._ids("a", is_target), self._ids("a", is_target, framed=True)
        start = framed.index(bare[0])
        return framed[:start], framed[start + len(bare) :]

    def _can_write(self, word: str, is_target: bool) -> bool:
        if (word, is_target) not in self._writable:
            ids = self._ids(word, is_target)
            writable = self._specials.isdisjoint(ids) and self._text(ids) == word
            self._writable[word, is_target] = writable
        return self._writable[word, is_target]

    def lost_words(self, words: Iterable[str], is_target: bool) -> list[str]:
        return [w for w in words if w not in self._new_ids and not self._can_write(w, is_target)]

    def _encode(self, words: Sequence[str], is_target: bool) -> list[int]:
        def is_spelt(word: str) -> bool:
            # Of a source word, what the tokenizer can write is better than nothing.
            return word not in self._new_ids and (not is_target or self._can_write(word, True))

        ids: list[int] = []
        for spelt, run in groupby(words, is_spelt):
            if spelt:
                ids += self._ids((" " if ids else "") + " ".join(run), is_target)
            else:
                ids += [self._new_ids.get(word, self.unk) for word in run]
        return ids

    def source(self, words: Sequence[str]) -> list[int]:
        before, after = self._source_frame
        return [*before, *self._encode(words, False), *after]

    def target(self, words: Sequence[str]) -> list[int]:
        return [*self._target_frame[0], *self._encode(words, True), self.eos]

    def as_labels(self, words: Sequence[str]) -> list[int]:
        """Return a target as the tokenizer itself would write it."""
        return self._ids(" ".join(words), True, framed=True)

    def words(self, ids: Sequence[int], unknown: str = UNKNOWN) -> list[str]:
        """Return an output's words. A special token inside it stays, and so makes it wrong."""
        ids, before = [at for at in ids if at not in (self.pad, self.eos)], self._target_frame[0]
        ids = ids[len(before) :] if ids[: len(before)] == before else ids
        in_tokenizer = range(min(len(self._tokenizer), self._model_size))
        words: list[str] = []
        for spelt, run in groupby(ids, lambda at: at in in_tokenizer and at != self.unk):
            if spelt:
                words += self._text(list(run)).split()
            else:
                new = range(self._model_size, self.network_size)
                words += [self.new_words[at - new.start] if at in new else unknown for at in run]
        return words
