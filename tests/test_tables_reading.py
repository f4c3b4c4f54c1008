import csv
import datetime
import gzip
import io

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from arpal.tables import delimited
from arpal.tables.dates import read_dates
from arpal.tables.numbers import parse_number, read_numbers
from arpal.tables.reading import read_data, read_table
from arpal.tables.table import ReadOptions

HEADER = ["id", "amount", "note", "label"]


def rows(n):
    return [[f"{i:03d}", f"{i}.5", f"café, no. {i}", "spam" if i % 2 else ""] for i in range(n)]


def as_csv(table, **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n"} | dialect).writerows(table)
    return out.getvalue()


def read(tmp_path, text, name="data.csv", **options):
    (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return read_data(tmp_path / name, ReadOptions(**options))


def cells(table):
    columns = [table.strings(name) for name in table.names]
    return [table.names] + [[cell or "" for cell in row] for row in zip(*columns, strict=True)]


SAVINGS = {
    "plain": as_csv,
    "semicolons": lambda t: as_csv(t, delimiter=";"),
    "tabs": lambda t: as_csv(t, delimiter="\t"),
    "quoted": lambda t: as_csv(t, quoting=csv.QUOTE_ALL),
    "windows": lambda t: "\ufeff" + as_csv(t, lineterminator="\r\n"),
    "old mac": lambda t: as_csv(t, lineterminator="\r"),
    "sep line": lambda t: "sep=;\n" + as_csv(t, delimiter=";"),
    "title": lambda t: as_csv([["Report", "", "", ""], [], *t]),
    "details": lambda t: "# Exported today\nSource:,mail\n" + as_csv(t),
    "groups": lambda t: as_csv([["Facts", "", "Opinions", ""], *t]),
    "units": lambda t: as_csv([t[0], ["", "EUR", "", ""], *t[1:]]),
    "totals": lambda t: as_csv([*t, ["Total", "99.5", "", ""]]),
    "empty rows": lambda t: as_csv([*t[:3], [], ["  "], *t[3:], [""] * 4]),
    "empty columns": lambda t: as_csv([["", *row, ""] for row in t]),
    "short rows": lambda t: as_csv(t).replace(",\n", "\n"),
    "spaces": lambda t: as_csv(t, quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "joined files": lambda t: as_csv([*t[:4], t[0], *t[4:]]),
    "code fence": lambda t: f"```csv\n{as_csv(t)}```\n",
}


@pytest.mark.parametrize("n", [8, 1500], ids=["small", "large"])  # each has its own parser
@pytest.mark.parametrize("saving", SAVINGS)
def test_ways_of_saving_give_one_table(tmp_path, saving, n):
    table = [HEADER, *rows(n)]
    assert cells(read(tmp_path, SAVINGS[saving](table))) == table


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.text('ab,;"\n\t é', max_size=8).map(str.strip), min_size=1, max_size=6),
    st.sampled_from(",;\t"),
)
def test_any_text_survives_quoting(tmp_path_factory, notes, separator):
    table = [["id", "note", "n"]] + [[f"r{i}", note, "1"] for i, note in enumerate(notes)]
    assert cells(read(tmp_path_factory.mktemp("t"), as_csv(table, delimiter=separator))) == table


@pytest.mark.parametrize("n", [8, 1500])
@pytest.mark.parametrize(
    ("line", "message"),
    [('x,1,ok,"spam', "row 4, has a quote"), ("x,1,a, b,spam", "row 4, has 5 cells")],
)
def test_a_broken_row_is_named(tmp_path, n, line, message):
    lines = ["id,amount,note,label"] + [f"r{i},1,fine,ham" for i in range(n)]
    lines[3] = line
    with pytest.raises(ValueError, match=message):
        read(tmp_path, "\n".join(lines))


def test_lone_columns_unquoted_tabs_and_missing_headers(tmp_path):
    assert len(read(tmp_path, "text\nyes, please\nno\nwell, so, so\n")) == 3
    assert read(tmp_path, 'n\ttext\n1\t"Hi" I said\n2\t"x\n').strings("text")[1] == '"x'
    assert len(read(tmp_path, "Report\n\ntext\none\ntwo\n")) == 2
    assert len(read(tmp_path, "text\n" + "one two three four five, six\n" * 3)) == 3
    assert len(read(tmp_path, "it was a fine day, mostly\nrain\nsun, wind, hail\n", "a.txt")) == 3
    assert len(read(tmp_path, "ham\tsee you at noon then\nspam\twin\nham\tbye\nham\tok\n")) == 4
    assert len(read(tmp_path, "text,spam\nwin,spam\nhi,ham\nprize,spam\n")) == 3
    assert len(read(tmp_path, "5.1,3.5,setosa\n4.9,3.0,setosa\n")) == 2
    assert len(read(tmp_path, "0,1,2\n4.9,3.0,1\n")) == 1
    assert len(read(tmp_path, "4.9 3.0 1\n2 2 2\n").names) == 3
    assert read(tmp_path, ",a\n0,5\n1,6\n").names == ["column 1", "a"]


def test_encodings_and_compression(tmp_path):
    text = as_csv([HEADER, *rows(3)])
    with pytest.raises(ValueError, match="--encoding"):
        read(tmp_path, text.encode("cp1252"))
    expected = cells(read(tmp_path, text))
    assert cells(read(tmp_path, text.encode("cp1252"), encoding="cp1252")) == expected
    assert (
        cells(read(tmp_path, gzip.compress(text.encode()), "d.CSV.GZ", progress=True)) == expected
    )


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.parquet", "a.npy", "a.npz"])
@pytest.mark.parametrize("content", [b"", b"\x00\xff\x00\xfe" * 9])
def test_a_file_of_nothing_useful_is_named(tmp_path, name, content):
    with pytest.raises(ValueError, match=name):
        read(tmp_path, content, name)


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (["1,234.5", "12", "n/a"], [1234.5, 12, np.nan]),
        (["1.234,5", "1 000", "0,5"], [1234.5, 1000, 0.5]),
        (["($12.50)", "$3", "4-"], [-12.5, 3, -4]),
        (["\u22127 kg", "\uff11\uff12 kg", "1e3 kg"], [-7, 12, 1000]),
        (["1.234", "0.125", "inf"], [1.234, 0.125, np.nan]),
    ],
)
def test_spellings_of_numbers(tmp_path, column, expected):
    table = read(tmp_path, "k;x\n" + "".join(f"a;{cell}\n" for cell in column))
    np.testing.assert_array_equal(read_numbers(table, "x").values, expected)


@pytest.mark.parametrize("text", ["1-2", "1.2.3", "12a", "--1", "(1", "1,23,4", "9" * 500])
def test_what_is_not_a_number(text):
    assert parse_number(text, ".") is None


def test_a_doubtful_mark_is_settled_by_other_columns_or_asked_about(tmp_path):
    assert read_numbers(read(tmp_path, "x;y\n1.234;0,5\n7;1\n"), "x").values[0] == 1234
    assert read_numbers(read(tmp_path, "x,y\n1.234,5\n7,1\n"), "x").values[0] == 1.234
    assert read_numbers(read(tmp_path, "x;y\n1.234;5\n", decimal=","), "x").values[0] == 1234
    with pytest.raises(ValueError, match=r"row 2.*'1.234'.*--decimal"):
        read_numbers(read(tmp_path, "x;y\n1.234;5\n7;1\n"), "x")


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%Y/%m/%d"]
)
def test_spellings_of_dates_equal_spreadsheet_serials(tmp_path, form):
    days = [datetime.date(2024, 1, 31), datetime.date(2024, 2, 1)]
    table = read(tmp_path, as_csv([["k", "day"]] + [["a", d.strftime(form)] for d in days]))
    assert read_dates(table, "day")[0].values.tolist() == [45322, 45323]


def test_a_doubtful_date_is_asked_about(tmp_path):
    text = "k,day\na,01/02/2024 6:00 PM\n"
    with pytest.raises(ValueError, match=r"row 2.*--dates"):
        read_dates(read(tmp_path, text), "day")
    assert read_dates(read(tmp_path, text, dates="dmy"), "day")[0].values[0] == 45323.75


def test_workbooks(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet("Notes").write("A1", "See the next sheet")
        sheet = book.add_worksheet("Data")
        for i, row in enumerate([["id", "x"], ["007", 1.234], [12, None], [True, 1e10]]):
            sheet.write_row(i + 2, 1, row)
    table = read_table(tmp_path / "a.xlsx")
    assert cells(table) == [["id", "x"], ["007", "1.234"], ["12", ""], ["true", "10000000000"]]
    assert table.row_numbers.tolist() == [4, 5, 6]
    with pytest.raises(ValueError, match="'Notes', 'Data'"):
        read_table(tmp_path / "a.xlsx", ReadOptions(sheet="other"))


@pytest.mark.parametrize("first", [(0, 0), (1_000_000, 16_000)])
def test_a_sheet_that_spans_too_many_cells_is_refused(tmp_path, first):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(*first, "x")
        sheet.write(1_000_001, 16_000, 1)
    with pytest.raises(ValueError, match=r"100,?000,?000"):
        read_table(tmp_path / "a.xlsx")


def test_too_many_columns_and_too_long_a_cell_are_refused(tmp_path, monkeypatch):
    (tmp_path / "wide.csv").write_text("a," * delimited.MAX_COLUMNS + "a\n1,2\n")
    with pytest.raises(ValueError, match="over 100,000 columns"):
        read_table(tmp_path / "wide.csv")
    monkeypatch.setattr(delimited, "MAX_CELL_CHARS", 100)
    (tmp_path / "long.csv").write_text(f"a,b\n1,{'x' * 101}\n")
    with pytest.raises(ValueError, match=r"long.csv .* limit \(100\)"):
        read_table(tmp_path / "long.csv")


def test_parquet(tmp_path):
    columns = {"kind": pa.array([" a", ""]).dictionary_encode(), "x": [1.0, np.nan]}
    pyarrow.parquet.write_table(pa.table(columns), tmp_path / "a.parquet")
    assert cells(read_data(tmp_path / "a.parquet")) == [["kind", "x"], ["a", "1"], ["", ""]]


def test_arrays(tmp_path):
    X, y = np.arange(12.0).reshape(3, 4), np.array([1, -1, 1])
    np.save(tmp_path / "images.npy", X.reshape(3, 2, 2))
    np.savez(tmp_path / "pair.npz", X=X, y=y)
    sparse.save_npz(tmp_path / "sparse.npz", sparse.csc_matrix(X))
    dump_svmlight_file(X, y, str(tmp_path / "a9a"))
    for name in ("images.npy", "pair.npz", "sparse.npz", "a9a"):
        found = read_data(tmp_path / name)
        np.testing.assert_array_equal(sparse.csr_matrix(found.X).toarray(), X)
        assert (found.y is not None and found.y.tolist() == [1, -1, 1]) == (name[0] in "pa")


def test_pickled_arrays_are_refused(tmp_path):
    np.savez(tmp_path / "a.npz", X=np.array([[{}]], dtype=object))
    with pytest.raises(ValueError, match="'X' cannot be read"):
        read_data(tmp_path / "a.npz")
