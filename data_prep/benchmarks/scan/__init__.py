"""SCAN's splits: generated where a rule defines them, else read from the published files."""

import json
from collections.abc import Callable, Sequence
from functools import partial

from data_prep.base.pairs import Corpus, Pair, renamed
from data_prep.benchmarks.base import BENCHMARKS, Benchmark, Hints
from data_prep.benchmarks.downloads import PublicFile
from data_prep.benchmarks.scan.forms import FORMATS
from data_prep.benchmarks.scan.grammar import DIRECTIONS, VERBS, all_commands
from data_prep.readers import read_pairs

_URL = "https://raw.githubusercontent.com/brendenlake/SCAN/c4b756cbc010d75c912f16c42c8f15dc6b7e6c8f"
_SHA256 = {
    "tasks.txt": "d824c7d9e9149ba497e25f701981dac79954e04bf670d22e5c209f076ac6c89f",
    "simple_split/tasks_train_simple.txt": (
        "941bb8a088c5f53ceff12fde902dc008933cf0c4203cc672c47b5f79d73262dd"
    ),
    "simple_split/tasks_test_simple.txt": (
        "1fe1c8f5a19d0dc40e41bab94278f45f66f3dc415a978bd29855a23440610fc6"
    ),
    "mcd1": "233b65dc603d4544780c48ac1bfb618336e5107897b61097acc14dbd6ca26a9c",
    "mcd2": "1ba591b2c3c1eb305584d49fde14aced3589099611a668ba28bb696f2dd34e0a",
    "mcd3": "e8310b62bdf9b35485c761fa8b5479b883a5dcbb09b11e66b350b5e46a7201a4",
}
_MCD_URL = "https://storage.googleapis.com/cfq_dataset/scan-splits.tar.gz"
_MCD_SHA256 = "e8fff9d88699abd1b88e8eeb44d199bc9706fb21dd9887c3a928dcb11f140785"
_LONGEST_TRAINING_TARGET = 22


def _contains(pair: Pair, phrases: Sequence[str]) -> bool:
    command = f" {' '.join(pair.source)} "
    return any(f" {phrase} " in command for phrase in phrases)


def _held_out(phrases: Sequence[str], in_neither: Sequence[str] = ()) -> Corpus:
    commands = [pair for pair in all_commands() if not _contains(pair, in_neither)]
    return Corpus(
        train=[pair for pair in commands if not _contains(pair, phrases)],
        test=[pair for pair in commands if _contains(pair, phrases)],
    )


def _template(ending: str, verbs: Sequence[str] = VERBS) -> Corpus:
    return _held_out([f"{verb} {ending}" for verb in verbs], in_neither=[f"turn {ending}"])


def _new_primitive(command: str) -> Corpus:
    """Hold out every use of the command but the bare one, which makes up a tenth of training."""
    corpus = _held_out([command])
    bare = next(pair for pair in corpus.test if " ".join(pair.source) == command)
    corpus.test.remove(bare)
    corpus.train += [bare] * (len(corpus.train) // 9)
    return corpus


def _dax() -> Corpus:
    """Return jump's split with a word that augmentation never sees (Jiang et al., Table 4)."""
    corpus = _new_primitive("jump")
    to_dax = partial(renamed, words={"jump": "dax"}, tokens={"I_JUMP": "I_DAX"})
    corpus.added_after_augmentation = [to_dax(p) for p in corpus.train if p.source == ("jump",)]
    corpus.test = [to_dax(pair) for pair in corpus.test]
    return corpus


def _length() -> Corpus:
    commands = all_commands()
    return Corpus(
        train=[pair for pair in commands if len(pair.target) <= _LONGEST_TRAINING_TARGET],
        test=[pair for pair in commands if len(pair.target) > _LONGEST_TRAINING_TARGET],
    )


def _published(name: str) -> list[Pair]:
    return read_pairs(PublicFile(f"scan/{name}", _SHA256[name], f"{_URL}/{name}").fetch()).pairs


def _simple() -> Corpus:
    return Corpus(
        train=_published("simple_split/tasks_train_simple.txt"),
        test=_published("simple_split/tasks_test_simple.txt"),
    )


def _mcd(name: str) -> Corpus:
    archive = (_MCD_SHA256, f"scan-splits/{name}.json")
    path = PublicFile(f"scan_mcd/{name}.json", _SHA256[name], _MCD_URL, archive).fetch()
    rows, commands = json.loads(path.read_bytes()), _published("tasks.txt")
    train, valid, test = (
        [commands[row] for row in rows[key]] for key in ("trainIdxs", "devIdxs", "testIdxs")
    )
    return Corpus(train=train, valid=valid, test=test)


def _add(split: str, load: Callable[[], Corpus], new_verb: bool = False) -> None:
    hints = Hints(
        # 35 copies are every combination of two verbs with five variants each.
        options={
            "prim2primx": {"variants": 5, "copies": 35 if new_verb else 10},
            "geca": {"piece_length": 1, "max_count": None, "share": 0.3},
        },
        primitives={"artificial": VERBS if new_verb else DIRECTIONS},
        max_frequency=0.5 if new_verb else 0.9,
        pool_names=dict.fromkeys(VERBS, "action") | dict.fromkeys(DIRECTIONS, "dir"),
    )
    BENCHMARKS.add(f"scan/{split}", Benchmark(load, hints=hints, target_formats=FORMATS), __name__)


_add("jump", partial(_new_primitive, "jump"), new_verb=True)
_add("dax", _dax, new_verb=True)
_add("turn_left", partial(_new_primitive, "turn left"))
_add("around_right", partial(_template, "around right"))
_add("opposite_right", partial(_template, "opposite right"))
_add("right", partial(_template, "right"))
_add("jump_around_right", partial(_template, "around right", ["jump"]))
_add("around_twice", partial(_held_out, [f"around {side} twice" for side in DIRECTIONS]))
_add("length", _length)
_add("simple", _simple)
for _split in ("mcd1", "mcd2", "mcd3"):
    _add(_split, partial(_mcd, _split))
