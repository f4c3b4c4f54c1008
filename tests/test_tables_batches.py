import csv

import openpyxl
import pyarrow as pa
import pytest

from arpal.tables.batches import check_contents, check_ids, rows_by_id
from arpal.tables.labels import likely_meant, match_spellings
from arpal.tables.safe_text import for_terminal
from arpal.tables.table import from_arrow
from arpal.tables.writing import write_table

RISKY = ["=1+1", "+31 20", "-2+3", "@home"]


def written(tmp_path, form, **kwargs):
    path = tmp_path / f"out{form}"
    with path.open("wb") as file:
        write_table(pa.table({"=x": [*RISKY, "-1.50", "007", "é"]}), file, form, **kwargs)
    return path


def test_formulas_stay_text_in_csv(tmp_path):
    with written(tmp_path, ".csv").open(encoding="utf-8-sig") as file:
        cells = [row[0] for row in csv.reader(file)]
    assert cells == ["'=x", *(f"'{cell}" for cell in RISKY), "-1.50", "007", "é"]


def test_formulas_stay_text_in_workbooks_which_offer_the_classes(tmp_path):
    book = openpyxl.load_workbook(written(tmp_path, ".xlsx", choices=["a,b", "=c"]))
    cells = book["rows"]["A"]
    assert [cell.value for cell in cells] == ["=x", *RISKY, -1.5, "007", "é"]
    assert "".join(cell.data_type for cell in cells) == "sssssnss"
    assert book["rows"].data_validations.dataValidation[0].formula1 == "classes!$A$1:$A$2"
    assert [(c.value, c.data_type) for c in book["classes"]["A"]] == [("a,b", "s"), ("=c", "s")]


def test_terminal_codes_are_spelled_out():
    assert for_terminal("a\x1b[2J\u202eé\n") == "a\\x1b[2J\\u202eé\n"


def test_ids_are_found_after_losing_their_zeros_unless_in_doubt():
    assert rows_by_id(["7", "12.0", "'=a"], ["012", "007", "=a"], str) == [1, 0, 2]
    assert rows_by_id(["7", "007"], ["007", "7"], str) == [1, 0]
    with pytest.raises(ValueError, match="could mean '007' or '7'"):
        rows_by_id(["7"], ["007", "7"], str)
    with pytest.raises(ValueError, match="no row with the id '8'"):
        rows_by_id(["8"], ["007"], str)


def test_ids_may_be_mangled_but_not_exchanged():
    table = from_arrow(pa.table({"id": ["7", "1.23457E+17", "04-Mar"]}), "batch")
    check_ids(table, "id", [0, 1, 2], ["007", "123456789012345678", "3-4"])
    with pytest.raises(ValueError, match="another project"):
        check_ids(table, "id", [0], ["008"])


def test_rows_of_another_pool_are_noticed():
    pool = pa.table({"a": ["0"] * 4, "b": ["0"] * 4, "c": ["1.5", "2.5", "3.5", "4.5"]})
    table = from_arrow(pool.set_column(2, "c", [["1,5", "2,5", "edited", "4,5"]]), "batch")
    check_contents(table, [0, 1, 2, 3], [0, 1, 2, 3], pool.take)
    with pytest.raises(ValueError, match="another project"):
        check_contents(table, [0, 1, 2, 3], [3, 2, 1, 0], pool.take)


def test_spellings_of_a_label_are_one_class():
    cells = ["Spam", "spam.", "\uff53pam", "1.0", "7", "'-", "Ham", "ham", "NA", "?", None]
    found = match_spellings(cells, {"spam": "spam", 1: 1, "007": "007"})
    assert [found.meaning.get(cell) for cell in cells] == [
        *["spam"] * 3, 1, "007", "-", "ham", "ham", None, None, None
    ]  # fmt: skip
    assert (sorted(found.new), found.skips) == (["-", "ham"], {"?"})


def test_classes_that_differ_only_in_case_can_be_kept_apart():
    assert match_spellings(["a", "A"], {"a": "a", "A": "A"}).meaning == {"a": "a", "A": "A"}


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("spma", "spam"),
        ("spm", "spam"),
        ("spamm", "spam"),
        ("ham", None),
        ("type b", None),
        ("class2", None),
        ("irrelevant", None),
    ],
)
def test_slips_of_the_keys(typed, meant):
    assert likely_meant(typed, ["spam", "type a", "class1", "relevant"]) == meant
