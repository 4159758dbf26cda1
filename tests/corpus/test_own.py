import csv
import io
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from camt.corpus.own import read_own
from camt.corpus.reading import make_row
from camt.corpus.splitting import split_rows
from camt.errors import UserError
from camt.schemas.loading import validate_recipe
from camt.schemas.rows import LINKING
from camt.starter.recipe import starter_settings

ROWS = [("NA", "NA"), ("007", "007"), ('A 5" nail, bent', "Ein Nagel; krumm"), ("Two lines here", "Zwei Zeilen hier")]
HEADER = ("title_en", "German")


def as_text(rows, separator=",", ending="\n"):
    csv.writer(text := io.StringIO(), delimiter=separator, lineterminator=ending).writerows(rows)
    return text.getvalue()


def rows_in(path, **given):
    settings, _ = starter_settings([path], {f"corpus.{key}": value for key, value in given.items()}, gpu=False)
    corpus = validate_recipe("test", settings, "").corpus
    return corpus.source, corpus.target, [(row.source, row.target) for row in read_own(corpus)]


@pytest.mark.parametrize(
    "saved",
    [
        as_text([HEADER, *ROWS]).encode(),
        as_text([HEADER, *ROWS], ";", "\r\n").encode("utf-8-sig"),
        as_text([HEADER, *ROWS], "\t", "\r\n").encode("utf-16"),
        "\n".join(map("\t".join, [HEADER, *ROWS])).encode(),
        as_text(
            [("Spring catalogue, 2026",), ("", ""), (" TITLE_EN", "GERMAN"), ROWS[0], (), ("", ""), *ROWS[1:]], ";"
        ).encode(),
        as_text([HEADER, *ROWS[:3], HEADER, ("Two\nlines here", "Zwei\u2028Zeilen hier")]).encode(),
        as_text([("Catalogue", "Spring 2026"), HEADER, *ROWS]).encode(),
        as_text([("id", "price", *HEADER), *((n, 9.5, *row) for n, row in enumerate(ROWS))]).encode(),
    ],
)
def test_a_table_saved_another_way_gives_the_same_rows(tmp_path, saved):
    (tmp_path / "own.csv").write_bytes(saved)
    assert rows_in(tmp_path / "own.csv") == ("en", "de", ROWS)


def test_excel_jsonl_and_parquet_give_the_same_rows(tmp_path):
    book, records = openpyxl.Workbook(), [dict(zip(HEADER, row, strict=True)) for row in ROWS]
    book.active.append(["Notes"])
    sheet = book.create_sheet("Products")
    for row in (["A title"], [], HEADER, *ROWS, (7, 7.0)):
        sheet.append(row)
    book.save(tmp_path / "own.xlsx")
    (tmp_path / "own.jsonl").write_text("".join(f"{json.dumps(record)}\n\n" for record in records))
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "own.parquet")
    assert rows_in(tmp_path / "own.xlsx")[2] == [*ROWS, ("7", "7")]
    assert rows_in(tmp_path / "own.jsonl")[2] == rows_in(tmp_path / "own.parquet")[2] == ROWS


def test_languages_come_from_headings_from_the_script_or_from_the_user(tmp_path):
    (path := tmp_path / "own.csv").write_text("source,target\n赤い靴です,一双红色的鞋\n青いぼうし,蓝色的帽子\n")
    assert rows_in(path)[:2] == ("ja", "zh")
    path.write_text("en-GB,fr,pt-BR\na red hat,un chapeau rouge,um chapéu vermelho\n")
    assert rows_in(path, source="pt", target="en") == ("pt", "en", [("um chapéu vermelho", "a red hat")])
    with pytest.raises(UserError, match="not clear which column has the source"):
        rows_in(path)
    path.write_text("translation,title\nein roter Hut,a red hat\n")
    assert rows_in(path) == ("src", "tgt", [("a red hat", "ein roter Hut")])


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (b"en,de\na hat,ein Hut\na cap,eine Kappe\na red, old hat,ein Hut\n", "row 4, has 3 cells"),
        (b'en,de\na hat,ein Hut\n"a cap,eine Kappe\na dog,ein Hund\n', "row 3: unexpected end"),
        ("en,de\na hat,ein Hut\ngreen,grün\n".encode("cp1252"), "line 3, is not UTF-8"),
        (b"en,de,split\na hat,ein Hut,train\na cap,Kappe,Test\na dog,Hund,spare\n", "row 4: the split is 'spare'"),
        (b"a hat,ein Hut,1.jpg\na cap,eine Kappe,2.jpg\n", "no header"),
        (b"en,de,image\na hat,ein Hut,1.jpg\n", "No picture, such as 1.jpg"),
        (b'en,de\n"Best shoe,Schuh\na cap,Kappe\nScreen 27",Schirm\na hat,Hut\n', "row 2: a quotation mark"),
        (b"en,de,photo\na hat,ein Hut,hat7\n", "No picture, such as hat7"),
        (b"", "has no rows"),
    ],
)
def test_an_ambiguous_table_is_refused_with_the_cause(tmp_path, saved, message):
    (tmp_path / "own.csv").write_bytes(saved)
    with pytest.raises(UserError, match=message):
        rows_in(tmp_path / "own.csv")


class Memory(dict):
    def get(self, keys):
        return {key: self[key] for key in keys if key in self}

    put = dict.update


LINKS = st.lists(st.tuples(st.integers(0, 25), st.none() | st.integers(0, 25)), max_size=40)


@given(LINKS, LINKS, st.randoms())
def test_splits_share_no_source_or_picture_and_new_rows_move_no_old_one(old, new, rng):
    def splits(links, memory):
        rows = [make_row("", 0, f"source {s}", "", None, None if p is None else f"picture {p}") for s, p in links]
        return dict(zip(links, (row.split for row in split_rows(rows, 0.3, 0.3, memory)), strict=True))

    before = splits(old, memory := Memory())
    for after in (splits(old + new, Memory()), splits(rng.sample(old + new, len(old + new)), memory)):
        assert before.items() <= after.items()
        kept = [
            (side, link[side], split)
            for link, split in after.items()
            for side in (0, 1)
            if split != LINKING and link[side] is not None
        ]
        assert len(set(kept)) == len({entry[:2] for entry in kept})
