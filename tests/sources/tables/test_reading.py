import bz2
import csv
import gzip
import io
import json
import lzma
import zipfile
from datetime import datetime

import openpyxl
import pandas as pd
import pytest

from evalscope_niah.core.errors import InputError
from evalscope_niah.core.sources import ResolvedSource
from evalscope_niah.sources.tables.reading import TableOptions, read_table
from evalscope_niah.sources.tables.table import Names

HEADER = ["Question", "Context", "Answer"]
NAMES = Names({"question", "context", "answer"}, {"question"})
ROWS = [
    ["Which agent?", 'He said "007", then left;\nnobody followed.', "007"],
    ["Which region?", "这份合同只适用于北美地区，不得转让给其他公司。", "NA"],
    ["Which ratio?", "It is 1,5.", "1,5"],
]
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def delimited(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def read(source, split=None, **options):
    table = read_table(str(source), "task_args.path", TableOptions(**options), ResolvedSource(), NAMES, split)
    keys = [table.column(name, name, ()) for name in HEADER]
    return [[table.text(record, key) for key in keys] for record in table.records]


def saved(tmp_path, name, content):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / name


def workbook(tmp_path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    return book, tmp_path / "book.xlsx"


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


FORMS = {
    "packed.csv.gz": gzip.compress(delimited().encode("gbk")),
    "packed.jsonl.bz2": bz2.compress("\n".join(map(json.dumps, OBJECTS)).encode()),
    "packed.xz": lzma.compress(json.dumps(OBJECTS).encode()),
    "from_a_mac.zip": zipped({"set/": "", "set/README.md": "x", "set/a.csv": delimited(), "__MACOSX/set/._a.csv": "x"}),
    "one.parquet": pd.DataFrame(OBJECTS).to_parquet(),
    "several_lists.json": json.dumps({"chat": [{"context": "Hello.", "answer": "Hi."}], "qa": OBJECTS}),
    "clean.csv": delimited(),
    "semicolons.csv": delimited(delimiter=";", lineterminator="\r\n"),
    "declared.csv": "sep=|\n" + delimited(delimiter="|"),
    "tabs.tsv": delimited(delimiter="\t"),
    "bom.csv": delimited().encode("utf-8-sig"),
    "gbk.csv": delimited().encode("gbk"),
    "utf16.txt": delimited(delimiter="\t").encode("utf-16"),
    "title.csv": "Question\nExported today, by us, for you, twice\n\n" + delimited(delimiter=";"),
    "gaps.csv": delimited([[], HEADER, ROWS[0], ["", " ", ""], *ROWS[1:], []]),
    "padded.csv": delimited([[" QUESTION ", "context\xa0", " Answer"], *ROWS]),
    "margins.csv": delimited([["", *row, ""] for row in [HEADER, *ROWS]]),
    "joined.csv": delimited([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
    "formula.csv": delimited([HEADER, [*ROWS[0][:2], '="007"'], *ROWS[1:]]),
    "fenced.csv": f"```csv\n{delimited()}```\n",
    "hard_spaces.csv": delimited().replace(" ", "\xa0"),
    "list.json": json.dumps(OBJECTS, indent=2),
    "wrapped.json": json.dumps({"version": 1, "data": OBJECTS}),
    "by_id.json": json.dumps(dict(enumerate(OBJECTS))),
    "columns.json": json.dumps({name: [row[name] for row in OBJECTS] for name in HEADER}),
    "pandas.json": json.dumps({name: {at: row[name] for at, row in enumerate(OBJECTS)} for name in HEADER}),
    "lines.jsonl": "\n\n".join(map(json.dumps, OBJECTS)),
    "lines.json": "\n".join(map(json.dumps, OBJECTS)),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_records(tmp_path, name):
    assert read(saved(tmp_path, name, FORMS[name])) == ROWS


@pytest.mark.parametrize(("name", "note"), [("title.csv", "header is in row 4"), ("joined.csv", "repeats the header")])
def test_rows_that_are_not_read_are_named(tmp_path, name, note):
    table = read_table(str(saved(tmp_path, name, FORMS[name])), "path", TableOptions(), ResolvedSource(), NAMES)
    assert note in table.notes[0]


def test_an_encoding_is_found_after_a_long_ascii_start(tmp_path):
    text = delimited([HEADER, *[["Which?", "It is this one.", "This"]] * 3000, ROWS[1]])
    assert read(saved(tmp_path, "a.csv", text.encode("gbk")))[-1] == ROWS[1]


def test_text_is_kept_as_written(tmp_path):
    numbers = saved(tmp_path, "a.json", '{"Question": "a\u2028b", "Context": null, "Answer": 1.50}')
    assert read(numbers) == [["a\u2028b", "", "1.50"]]
    unquoted = saved(tmp_path, "a.tsv", 'Question\tContext\tAnswer\n"Why" is that?\t5" nails\tx\n')
    assert read(unquoted) == [['"Why" is that?', '5" nails', "x"]]
    assert len(read(saved(tmp_path, "a.csv", delimited([HEADER, ["q", "long " * 100_000, "a"]])))[0][1]) == 499_999


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "Question,Context,Answer\nq,c,1,5\n", r"a\.csv, row 2: '5' lies beyond.*'Answer'"),
        ("a.csv", 'Question,Context,Answer\nq,"c\nd",a\nq,"c,a\nq,c,a\n', r"row 3 \(line 4\): a quoted cell"),
        ("a.csv", "Question,Context,Answer,ANSWER\nq,c,a,b\n", "two columns named 'Answer'"),
        ("a.csv", "Question,Context,Answer\n", "holds no records"),
        ("a.csv", "", "holds no records"),
        ("a.csv", "Question,Context,Answr\nq,c,a\n", "no column 'Answer'.*Answr"),
        ("a.jsonl", '{"Question": "q"}\n{"Question": q}\n', "line 2, column 14: not valid JSON"),
        ("a.jsonl", '{"Question": "q"}\n"q"\n', "line 2: expected an object"),
        ("a.json", '[{"Question": {"a": 1}, "Context": "", "Answer": ""}]', "record 1, column 'Question': expected"),
        ("a.json", '[{"Question": "q", "Context": "", "Answer": "a", "Answer": "b"}]', "'Answer'.*given twice"),
        ("a.zip", zipped({"a.csv": "", "b.csv": ""}), r"one table.*a\.csv.*b\.csv"),
        ("a.csv.gz", gzip.compress(delimited().encode())[:-9], "archive that can be opened"),
        ("a.parquet", b"PAR1 broken", r"a\.parquet cannot be read"),
        ("a.json", json.dumps({"train": OBJECTS, "test": OBJECTS}), "several lists of records: train, test"),
        ("a.xls", b"\xd0\xcf\x11\xe0 old", "Save it as xlsx"),
        ("a.xlsx", b"PK\x03\x04 broken", "not an xlsx workbook"),
    ],
)
def test_a_fault_names_its_place(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read(saved(tmp_path, name, content))


def test_a_workbook_is_read_as_it_is_shown(tmp_path):
    values = [(7, "000"), (0.15, "0%"), (12.0, "General"), (0.1 + 0.2, "General"), (datetime(2024, 2, 1), "d/m/yy")]
    values += [(3.125, "0.0")]
    rows = [["Our cases"], [], HEADER, *(["q", "shared", value] for value, _ in values)]
    book, path = workbook(tmp_path, Notes=[["Read me"]], Data=rows)
    for row, (_, shape) in enumerate(values, 4):
        book["Data"].cell(row, 3).number_format = shape
    book["Data"].merge_cells("B4:B9")
    book.save(path)
    assert read(path) == [["q", "shared", shown] for shown in ("007", "15%", "12", "0.3", "2024-02-01", "3.1")]


def test_doubts_about_a_workbook(tmp_path):
    _, path = workbook(tmp_path, Old=[HEADER, ["q", "c", "#REF!"]], New=[HEADER, *ROWS])
    with pytest.raises(InputError, match=r"Old, New.*task_args\.sheet"):
        read(path)
    with pytest.raises(InputError, match=r"'Old'\), row 2, column 'Answer'.*#REF!"):
        read(path, sheet="Old")
    assert read(path, sheet="New") == ROWS


def test_a_data_set_folder(tmp_path):
    import datasets

    (tmp_path / "text").mkdir()
    saved(tmp_path, "text/test.csv", delimited())
    saved(tmp_path, "text/train.csv", delimited([HEADER, ROWS[0]]))
    assert read(tmp_path / "text") == ROWS
    assert read(tmp_path / "text", "train") == ROWS[:1]
    with pytest.raises(InputError, match="no split 'dev'"):
        read(tmp_path / "text", "dev")

    (tmp_path / "packed").mkdir()
    saved(tmp_path, "packed/test.csv.gz", gzip.compress(delimited().encode()))
    assert read(tmp_path / "packed") == ROWS

    typed = datasets.Dataset.from_list(OBJECTS).class_encode_column("Answer")
    for split in ("cats", "dogs"):
        typed.to_parquet(tmp_path / f"typed/data/{split}-00000-of-00001.parquet")
    assert read(tmp_path / "typed") == ROWS * 2
    table = read_table(str(tmp_path / "typed"), "path", TableOptions(), ResolvedSource(), NAMES)
    assert [record.values["split"] for record in table.records] == ["cats"] * 3 + ["dogs"] * 3


def test_a_hub_that_cannot_be_reached_is_named():
    with pytest.raises(
        InputError, match="'nobody/nothing' is no file or folder here, and ModelScope cannot be reached"
    ):
        read("nobody/nothing", hub="modelscope")
    with pytest.raises(InputError, match="does not exist"):
        read("data/missing.csv")
