"""Files with the traits of public data: each gives the right pairs, or names what is ambiguous."""

import datetime
import json
import tracemalloc
import zipfile

import openpyxl
import pyarrow.parquet
import pytest

import met_lab
from data_prep.base.errors import InputError
from data_prep.base.pairs import Pair
from data_prep.preparation.options import PrepareOptions
from data_prep.preparation.pipeline import build_dataset
from data_prep.preparation.prepare import prepare_text
from data_prep.readers import Columns, read_pairs
from tests.data_prep.test_readers import read
from tests.helpers import run


@pytest.mark.parametrize("saved_as", ["cp1252", "utf-8", "utf-8-sig", "utf-16"])
def test_an_encoding_is_only_for_files_that_are_not_unicode(tmp_path, saved_as):
    found = read(tmp_path, "a.tsv", "café\tÉTÉ".encode(saved_as), encoding="cp1252")
    assert found.pairs == [Pair.of("café", "ÉTÉ")]


def test_an_encoding_within_ascii_still_applies(tmp_path):
    found = read(tmp_path, "a.tsv", "a\t水".encode("iso2022_jp"), encoding="iso2022_jp")
    assert found.pairs == [Pair.of("a", "水")]


def test_an_instruction_and_its_input_are_the_source(tmp_path):
    text = json.dumps([{"instruction": "add", "input": "1 2", "output": "3"}])
    found = read(tmp_path, "a.json", text)
    assert found.pairs == [Pair.of("add 1 2", "3")]
    assert found.notes == ["a.json: a source is its 'instruction' and 'input'"]
    assert read(tmp_path, "a.json", text, columns=Columns("input")).pairs == [Pair.of("1 2", "3")]


def test_a_list_of_one_word_answers_is_no_sentence(tmp_path):
    with pytest.raises(InputError, match="several references"):
        read(tmp_path, "a", '{"q": "a", "answers": ["x", "y"]}', columns=Columns("q", "answers"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a b ||| F x , y\nc ||| G x , z", [("a b", "F x , y"), ("c", "G x , z")]),
        ("a ||| b\tA\nc ||| d\tB", [("a ||| b", "A"), ("c ||| d", "B")]),
        ("src,tgt\na ||| b,A\nc ||| d,B", [("a ||| b", "A"), ("c ||| d", "B")]),
        ('"a\tb"\tA\n"c\td"\tB', [("a b", "A"), ("c d", "B")]),
        ('c\td\n"a\tb"', [("c", "d"), ('"a', 'b"')]),
    ],
)
def test_a_delimiter_inside_a_field_is_text(tmp_path, text, expected):
    assert read(tmp_path, "a.txt", text).pairs == [Pair.of(*row) for row in expected]


@pytest.mark.parametrize("parallel", [False, True])
def test_a_header_is_never_a_pair(tmp_path, parallel):
    rows = [("go to the door", "GO door"), ("open the red box", "OPEN box")]

    def pairs(first):
        if not parallel:
            text = "\n".join(map("\t".join, [first, *rows]))
            return read(tmp_path, "a.tsv", text, columns=Columns("1", "2")).pairs
        sources, targets = map("\n".join, zip(first, *rows, strict=True))
        (tmp_path / "a.tgt").write_text(targets)
        return read(tmp_path, "a.src", sources, target_path=tmp_path / "a.tgt").pairs

    assert pairs(("Question", "logical_form")) == [Pair.of(*row) for row in rows]
    assert len(pairs(("go", "GO"))) == 3
    with pytest.raises(InputError, match="line 1: 'befehl' and 'plan_v2' may be a header"):
        pairs(("befehl", "plan_v2"))


def spreadsheet(path, value, shown_as="General", column=2):
    book = openpyxl.Workbook()
    book.active.append(["source", "target", "remark"])
    book.active.append(["a", "A"])
    book.active.cell(2, column, value).number_format = shown_as
    book.create_sheet("lists").append(["x", "y"])
    book["lists"].sheet_state = "hidden"
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("value", "shown_as", "text"),
    [(7, "000", "007"), (1.5, "0.00", "1.50"), (-7, "00", "-07"), (0.1, "General", "0.1")],
)
def test_a_cell_is_read_as_it_is_shown(tmp_path, value, shown_as, text):
    assert read_pairs(spreadsheet(tmp_path / "a.xlsx", value, shown_as)).pairs == [
        Pair.of("a", text)
    ]


@pytest.mark.parametrize(
    ("value", "shown_as", "cause"),
    [
        ("#N/A", "General", "is the error #N/A"),
        ("=A1", "General", "is a formula with no saved result"),
        (0.5, "0%", "shown as '0%'"),
        (datetime.date(2020, 1, 2), "d-mmm", "shown as 'd-mmm'"),
    ],
)
def test_a_cell_without_sure_text_is_refused_if_it_is_used(tmp_path, value, shown_as, cause):
    with pytest.raises(InputError, match=f"line 2: the cell in column 2 .*{cause}"):
        read_pairs(spreadsheet(tmp_path / "a.xlsx", value, shown_as))
    assert len(read_pairs(spreadsheet(tmp_path / "a.xlsx", value, shown_as, column=3)).pairs) == 1


def test_an_open_document_sheet_refuses_what_its_reader_cannot_tell(tmp_path):
    def pairs(last_cell):
        text = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
        rows = [text.format("src") + text.format("tgt"), last_cell * 2, text.format("a") * 2]
        body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
        with zipfile.ZipFile(tmp_path / "a.ods", "w") as file:
            file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
            file.writestr("META-INF/manifest.xml", "<manifest/>")
            file.writestr("content.xml", f'<table:table table:name="s">{body}</table:table>')
        return read_pairs(tmp_path / "a.ods").pairs

    cell = '<table:table-cell office:value-type="{}" office:{}="{}"/>'
    assert pairs(cell.format("string", "string-value", "b"))[0] == Pair.of("b", "b")
    with pytest.raises(InputError, match="line 2: the cell in column 1 is a number"):
        pairs(cell.format("float", "value", "7"))
    with pytest.raises(InputError, match="line 2 is empty, or holds only errors"):
        pairs(cell.format("string", "string-value", ""))


def test_parquet_unpacks_only_its_columns_and_within_the_limit(tmp_path, monkeypatch):
    times = pyarrow.array([1] * 300, pyarrow.timestamp("ns", "Mars/Olympus"))
    table = pyarrow.table({"at": times, "src": ["a" * 900] * 300, "tgt": ["A"] * 300})
    pyarrow.parquet.write_table(table, path := tmp_path / "a.parquet")
    assert read_pairs(path, columns=Columns("2", "3")).pairs == [Pair.of("a" * 900, "A")] * 300
    with pytest.raises(InputError, match="'at' is neither text"):
        read_pairs(path, columns=Columns("at"))
    monkeypatch.setattr("data_prep.readers.text.MAX_FILE_BYTES", 100_000)
    with pytest.raises(InputError, match="more than 100,000 bytes"):
        read_pairs(path)


def test_a_small_file_takes_little_memory(tmp_path):
    tracemalloc.start()
    read(tmp_path, "a.tsv", "a\tA")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**23


SPACED, UNSPACED = "a\t我 喜欢 喝茶\nb\t你 今天 好吗", "a\t我喜欢喝茶\nb\t你今天好吗"


@pytest.mark.parametrize("subset", ["train", "valid", "test"])
def test_text_without_spaces_is_refused_in_every_file(tmp_path, subset):
    files = {name: tmp_path / name for name in ("train", "valid", "test")}
    for name, path in files.items():
        path.write_text("src\ttgt\n" + (UNSPACED if name == subset else SPACED))
    with pytest.raises(InputError, match=f"{subset}: the targets have no spaces"):
        build_dataset(PrepareOptions(**files))
    same = dict.fromkeys(files, files[subset])
    dataset = build_dataset(PrepareOptions(**same, target_format="characters"))
    assert dataset.subsets["test"][0].target == tuple("我喜欢喝茶")


def test_inflection_data_is_split_spelt_out_and_scored_as_words(tmp_path):
    endings = {"N;SG": "a", "N;PL": "um"}
    rows = [f"{w}\t{w}{end}\t{tags}\n" for w in ("ko", "li na") for tags, end in endings.items()]
    (tmp_path / "all.txt").write_text("".join(rows))
    command = "met split all.txt --source-column 1,3 --target-column 2 --out s"
    printed = run(command, "--by group --group-column 1 --test-fraction 0.5", cwd=tmp_path).stdout
    assert printed.endswith("--source-column source1,source2\n")
    train, test = sorted((tmp_path / "s").glob("*.tsv"), key=lambda p: "li na" in p.read_text())
    options = PrepareOptions(
        train=train,
        test=test,
        source_column="source1,source2",
        split_characters=True,
        dev_fraction=0,
    )
    (data := tmp_path / "data").mkdir()
    folder = prepare_text(options, data)
    assert folder.lines("test", "src")[1] == "l i \u2581 n a N PL"
    assert folder.lines("test", "tgt")[1] == "l i \u2581 n a u m"
    (tmp_path / "out").write_text("H-0\t0\tl i \u2581 n a <unk>\nH-1\t0\tl i \u2581 n a u m\n")
    scored = met_lab.score(tmp_path / "out", data=data).predictions()
    assert [(row.output, row.correct) for row in scored] == [
        ("li na <unk>", False),
        ("li naum", True),
    ]
