"""The layout of a prepared folder: writing its text, reading it back, noticing damage."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from data_prep.analysis.syntax import Syntax
from data_prep.base import storage
from data_prep.base.errors import InputError
from data_prep.base.pairs import Pair
from data_prep.preparation.manifest import FORMAT_VERSION, Manifest, read_manifest
from data_prep.readers.word_tables import read_word_table

MANIFEST, LEXICON, CLASSES = "manifest.json", "lexicon.tsv", "classes.tsv"
# The entries of the words that augmenters made up.
FRESH_LEXICON = "fresh_lexicon.tsv"
SOURCE, TARGET = "src", "tgt"
# The training pairs before augmentation, which are kept as text alone.
UNAUGMENTED = "unaugmented"
# Beside a subset's text: what is new in each example, and the number of its template.
NOVELTY, TEMPLATE = "new", "template"
# With --test-sample, the number of each test example in the whole test set.
SAMPLED = "sampled"


def text_name(subset: str, side: str) -> str:
    """Name a file of text. `side` is src, tgt (as the model sees it), ref (as given) or case."""
    return f"text/{subset}.{side}"


def write_lines(folder: Path, name: str, lines: Iterable[str]) -> None:
    (folder / name).parent.mkdir(exist_ok=True)
    with (folder / name).open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{line}\n" for line in lines)


def write_subset(folder: Path, subset: str, pairs: Sequence[Pair]) -> None:
    write_lines(folder, text_name(subset, SOURCE), (" ".join(pair.source) for pair in pairs))
    write_lines(folder, text_name(subset, TARGET), (" ".join(pair.target) for pair in pairs))
    if subset != "train" and any(pair.case for pair in pairs):
        write_lines(folder, text_name(subset, "case"), (pair.case for pair in pairs))


def write_manifest(folder: Path, manifest: Manifest) -> None:
    """Write the manifest, with the hash of each file that the folder now holds."""
    files = {
        path.relative_to(folder).as_posix(): storage.hash_file(path)
        for path in sorted(folder.rglob("*"))
        if path.is_file() and path != folder / MANIFEST
    }
    current = manifest.model_copy(update={"files": files, "format_version": FORMAT_VERSION})
    storage.write_json(folder / MANIFEST, current.model_dump(mode="json", exclude_none=True))


class PreparedFolder:
    """A folder that `met prepare` made. It stands for its `path` wherever one is wanted."""

    def __init__(self, path: Path) -> None:
        if not path.is_dir():
            raise InputError(f"{path} is not a folder")
        if not (path / MANIFEST).is_file():
            raise InputError(f"{path} has no {MANIFEST}, so `met prepare` did not make it")
        self.path = path
        self.manifest = read_manifest(path / MANIFEST)

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"PreparedFolder({str(self.path)!r}, {self.manifest.counts})"

    @classmethod
    def if_ours(cls, path: Path) -> "PreparedFolder | None":
        """Open a prepared folder, or return None for one that fairseq-preprocess made."""
        return cls(path) if (path / MANIFEST).is_file() else None

    @property
    def metric(self) -> str:
        """The one that picks the checkpoint and heads the table."""
        return self.manifest.metric

    @cached_property
    def syntax(self) -> Syntax:
        """Of the targets as the model sees them. Format 1 did not store it."""
        if self.manifest.syntax:
            return self.manifest.syntax
        has_pairs = self.has(text_name("train", TARGET))  # An exported model has none.
        return Syntax.learn(self.given_pairs() if has_pairs else [])

    def given_pairs(self) -> list[Pair]:
        """Return the training pairs before augmentation, where the folder tells them."""
        return self.pairs(UNAUGMENTED if self.has(text_name(UNAUGMENTED, SOURCE)) else "train")

    def given_lexicon(self) -> dict[str, str]:
        """Return the entries that the user vouches for, with those of their made-up variants."""
        return read_lexicon(self.path) if self.manifest.lexicon_rule == "given" else {}

    def has(self, name: str) -> bool:
        return name in self.manifest.files

    def verify(self, prefix: str = "") -> None:
        """Check the files whose names begin with `prefix` against the manifest."""
        for name, expected in self.manifest.files.items():
            if not name.startswith(prefix):
                continue
            if not (self.path / name).is_file():
                raise InputError(f"{self.path} is damaged: {name} is missing; prepare it again")
            if storage.hash_file(self.path / name) != expected:
                raise InputError(f"{self.path} is damaged: {name} has changed; prepare it again")

    def lines(self, subset: str, side: str) -> list[str]:
        name = text_name(subset, side)
        if not self.has(name):
            known = ", ".join(self.manifest.hashes)
            raise InputError(f"the data has no subset {subset!r}; choose from {known}")
        self.verify(name)
        return (self.path / name).read_text(encoding="utf-8").split("\n")[:-1]

    def pairs(self, subset: str) -> list[Pair]:
        """Return a subset's pairs as the model sees them."""
        return list(map(Pair.of, self.lines(subset, SOURCE), self.lines(subset, TARGET)))

    def references(self, subset: str) -> list[str]:
        """Return the targets as the user gave them."""
        return self.lines(subset, "ref" if self.has(text_name(subset, "ref")) else TARGET)

    def annotations(self, subset: str, kind: str) -> list[str] | None:
        return self.lines(subset, kind) if self.has(text_name(subset, kind)) else None

    def cases(self, subset: str) -> list[str] | None:
        return self.annotations(subset, "case")


def read_lexicon(folder: Path) -> dict[str, str]:
    """Return the entries of real and made-up words. Any folder of data may have these files."""
    paths = (folder / name for name in (FRESH_LEXICON, LEXICON))
    return dict(entry for path in paths if path.exists() for entry in read_word_table(path).items())


def check_writable(path: Path, force: bool) -> None:
    """Refuse an output folder that fairseq cannot use, or whose contents would be lost."""
    if ":" in str(path):
        raise InputError(f"{path}: fairseq reads a colon in a data path as a list; rename it")
    if "${" in str(path):
        raise InputError(f"{path}: fairseq reads ${{...}} in a path as a variable; rename it")
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return
    try:
        ours = PreparedFolder(path)
    except InputError as error:
        raise InputError(f"{error}; it will not be overwritten, so choose another --out") from None
    if not force:
        raise InputError(f"{path} is already prepared; add --force to replace it")
    for entry in path.rglob("*"):
        name = entry.relative_to(path).as_posix()
        if name not in (MANIFEST, "text") and not ours.has(name):
            raise InputError(f"{path} holds {name}, which `met prepare` did not write; move it out")
        is_editable = name in (CLASSES, LEXICON, FRESH_LEXICON)
        if is_editable and storage.hash_file(entry) != ours.manifest.files[name]:
            raise InputError(
                f"{entry} has been edited, and --force would lose that; move it out, and give "
                "it as --classes or --lexicon to keep using it"
            )
