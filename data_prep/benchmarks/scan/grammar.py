"""SCAN's 20,910 commands, from the grammar of Lake and Baroni (2018)."""

from itertools import product

from data_prep.base.pairs import Pair

VERBS = ("walk", "run", "look", "jump")
DIRECTIONS = ("left", "right")


def _actions() -> list[Pair]:
    actions = [Pair((verb,), (f"I_{verb.upper()}",)) for verb in VERBS]
    for verb, direction in product((*VERBS, "turn"), DIRECTIONS):
        turn = (f"I_TURN_{direction.upper()}",)
        act = () if verb == "turn" else (f"I_{verb.upper()}",)
        actions += [
            Pair((verb, direction), turn + act),
            Pair((verb, "opposite", direction), turn * 2 + act),
            Pair((verb, "around", direction), (turn + act) * 4),
        ]
    return actions


def all_commands() -> list[Pair]:
    clauses = [
        Pair(action.source + adverb, action.target * times)
        for action in _actions()
        for times, adverb in enumerate([(), ("twice",), ("thrice",)], 1)
    ]
    commands = list(clauses)
    for first, second in product(clauses, repeat=2):
        commands += [
            Pair((*first.source, "and", *second.source), first.target + second.target),
            Pair((*first.source, "after", *second.source), second.target + first.target),
        ]
    return commands
