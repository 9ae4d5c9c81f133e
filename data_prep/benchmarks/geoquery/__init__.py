"""GeoQuery (Zelle and Mooney, 1996): two splits with real names, and eight with numbered ones."""

import json
from functools import partial
from pathlib import Path

from data_prep.analysis.syntax import unglued
from data_prep.base.pairs import Corpus, Pair
from data_prep.benchmarks.base import BENCHMARKS, Benchmark, Hints
from data_prep.benchmarks.downloads import PublicFile
from data_prep.benchmarks.geoquery.anonymised import anonymised_pairs
from data_prep.formats import TargetFormat
from data_prep.readers import read_pairs

_GITHUB = "https://raw.githubusercontent.com"
_NAMED = f"{_GITHUB}/SALT-NLP/SUBS/4f2d7917a247cae6a16799cdb779e25ceaf88763"
_CORPUS = f"{_GITHUB}/jkkummerfeld/text2sql-data/5050bad2309a93636ea4788d3660c9202bf11e0e/data"
_SPLITS = f"{_GITHUB}/google-research/language/865fae65f63ef7e6b2989d4ff8b47f61750415a8/language"
_SHA256 = {
    "GPL-2.txt": "8177f97513213526df2cf6184d8ff986c675afb514d4e68a404010521b880643",
    "geography-db.txt": "7ae78ca2c2d3ca933b66ebf3d0aa3bf49cdbb44534e5c013886e9eec65083d90",
    "geography-multilingual.xml": (
        "38f90017a242236f6711dede9dda4ec9daa07b46206490cc4f82887566d67db1"
    ),
    "query/src.test": "46a71545a6c040221783615d847165ed013a92b60776c6092bbd95d857f6c2d8",
    "query/src.train": "70ff5c27ce4011a936c71bcb7b2498a6153ccb049df66a759f9aac9b86ee9763",
    "query/src.val": "671acc08f4703da8a9661f23aab27fb0deb033f61818c86800f7f3c65e95c720",
    "query/tgt.test": "b7b099dee6ec80aaab499ec3c2955db044311842d7704f14be275e0a533ad9f8",
    "query/tgt.train": "459b694eeda5e118268b7bd4c86fe711b24bb65ab457c0a806a7334ab7e7235c",
    "query/tgt.val": "09d60178f386b7cde1025651f59acaff2543243cabdb05ef77fa6605c2b9288d",
    "question/src.test": "545a6583c34130858174a92ab2535d49c0dcce395d577fce8ac8103fd15e7b49",
    "question/src.train": "ee2f91d60f1dba3b29ae85e73a7a6bdb117012371d115c6686ed934b6c712128",
    "question/src.val": "8d53754b4dbb4d23854b9f32b46a44422db93631faf1d6ee0b6892901ad38a4c",
    "question/tgt.test": "d87b5723a3922b5a86942c09d1c7f72b877ef39d27ddf8dd90782686518eb18c",
    "question/tgt.train": "659febb6a8dd21c61a5d7e98d063a61b3838ddb20ef4c6d781344f0084afd387",
    "question/tgt.val": "b3a9b2d52cf55aa9861a41d6972eb2fb4b7810c497394cfda9e1f23b2701a6df",
    "splits/length.json": "bfe1ea81769f9f8c424a77e907b6e57b0dfae66482b97a73301f51dc3e07a3b4",
    "splits/standard.json": "e05d48357694bfa7ce9b9257cc05aa413dc843b483af8b1a462f30cbebe8fbc8",
    "splits/template_1.json": "754c79278ce1beeeab03f6e627e425fe7f1d8977a1f55edaff67396ae4adb795",
    "splits/template_2.json": "37718b1315afc1aaed9e272f4eae3ff53ee309de29aad02197bed65d9ad999f4",
    "splits/template_3.json": "ff066cefe85c6d8b08771764650c500ca8b467a5011ba551cab666632d52d8f6",
    "splits/tmcd_1.json": "ca1612c00ab8de1ea62a5b18bd54dff8255bfb35e33c7c65fd681593fc083955",
    "splits/tmcd_2.json": "d334725fce0c014551fe47d8d708f266bd6987279f30c99b1ca336413a863b27",
    "splits/tmcd_3.json": "49793305f646a1cd9993f65e91cdd53292219d4e3285dc6db598093a4049bec6",
}


def _file(name: str, url: str) -> Path:
    return PublicFile(f"geoquery/{name}", _SHA256[name], url).fetch()


def _named(split: str, published_as: str) -> Corpus:
    def subset(part: str) -> list[Pair]:
        names = f"src.{part}", f"tgt.{part}"
        source, target = (_file(f"{split}/{n}", f"{_NAMED}/{published_as}/{n}") for n in names)
        return [Pair(p.source, unglued(p.target)) for p in read_pairs(source, target).pairs]

    return Corpus(train=subset("train"), valid=subset("val"), test=subset("test"))


def all_anonymised_pairs() -> list[Pair]:
    corpus, facts = "geography-multilingual.xml", "geography-db.txt"
    return anonymised_pairs(
        _file(corpus, f"{_CORPUS}/non-sql-data/{corpus}"),
        _file(facts, f"{_CORPUS}/original/{facts}"),
    )


def _anonymised(split: str) -> Corpus:
    name, paper = f"splits/{split}.json", "nqg" if split == "standard" else "csl"
    path = _file(name, f"{_SPLITS}/compgen/{paper}/tasks/geoquery/{name}")
    ids, pairs = json.loads(path.read_bytes()), all_anonymised_pairs()
    train, valid, test = ([pairs[int(n)] for n in ids.get(k, ())] for k in ("train", "dev", "test"))
    return Corpus(train=train, valid=valid or None, test=test)


_LOADERS = {
    "question": partial(_named, "question", "geo_subs_iid_orig_data"),
    "query": partial(_named, "query", "geo_subs_comp_orig_data"),
    **{name: partial(_anonymised, name) for name in ("standard", "length")},
    **{
        f"{kind}{number}": partial(_anonymised, f"{kind}_{number}")
        for kind in ("template", "tmcd")
        for number in (1, 2, 3)
    },
}
# Spaces around brackets and commas do not count, in a user's training set or outputs either.
_FORMATS = {"plain": TargetFormat(unglued, respaced=unglued)}

_HINTS = Hints(has_few_rows=True, lexicon_rule="alignment")

for _name, _load in _LOADERS.items():
    _benchmark = Benchmark(_load, hints=_HINTS, target_formats=_FORMATS)
    BENCHMARKS.add(f"geoquery/{_name}", _benchmark, __name__)
