"""Which edits of a source make a negative for MET (Jiang et al., section 3.1)."""

import random
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Generic, TypeVar

from data_prep.base.errors import InputError, choose

Token = TypeVar("Token", bound=Hashable)

EDITS = ("substitute", "insert", "delete")


class NegativeSampler(Generic[Token]):
    """Edits one token of a source. Tokens may be words or ids, without special symbols."""

    def __init__(
        self,
        classes: Mapping[Token, str],
        is_training_pair: Callable[[tuple[Token, ...], Hashable], bool],
        edits: Sequence[str] = ("substitute",),
    ) -> None:
        members: dict[str, list[Token]] = defaultdict(list)
        self._class_and_rank: dict[Token, tuple[list[Token], int]] = {}
        for token, name in classes.items():
            self._class_and_rank[token] = (members[name], len(members[name]))
            members[name].append(token)
        self._replaceable = {token for token, name in classes.items() if len(members[name]) > 1}
        self._vocabulary = list(classes)
        self._is_training_pair = is_training_pair
        known = dict(zip(EDITS, (self._substitute, self._insert, self._delete), strict=True))
        self._edits = [choose("edit", name, known) for name in edits]
        if set(edits) == {"substitute"} and not self._replaceable:
            raise InputError("no word class has two words, so MET has no negative to draw")

    def draw(
        self, source: tuple[Token, ...], target: Hashable, rng: random.Random
    ) -> tuple[Token, ...] | None:
        """A negative, or None when no edit applies or the edit is known to keep the target."""
        edits = self._edits if len(self._edits) == 1 else rng.sample(self._edits, len(self._edits))
        for edit in edits:
            if negative := edit(source, rng):
                return None if self._is_training_pair(negative, target) else negative
        return None

    def _substitute(self, source: tuple[Token, ...], rng: random.Random) -> tuple[Token, ...]:
        positions = [at for at, token in enumerate(source) if token in self._replaceable]
        if not positions:
            return ()
        at = rng.choice(positions)
        members, rank = self._class_and_rank[source[at]]
        other = members[(rank + rng.randrange(1, len(members))) % len(members)]
        return (*source[:at], other, *source[at + 1 :])

    def _insert(self, source: tuple[Token, ...], rng: random.Random) -> tuple[Token, ...]:
        at = rng.randint(0, len(source))
        return (*source[:at], rng.choice(self._vocabulary), *source[at:])

    def _delete(self, source: tuple[Token, ...], rng: random.Random) -> tuple[Token, ...]:
        if len(source) < 2:
            return ()
        at = rng.randrange(len(source))
        return (*source[:at], *source[at + 1 :])
