import gzip

import pytest

from camt.errors import UserError
from camt.storage.lines import read_aligned, read_lines


@pytest.mark.parametrize(
    "saved",
    [b"a\nb\n", b"a\nb", b"a\r\nb\r\n", b"\xef\xbb\xbfa\nb\n", b"a \n\tb\n", b"a\nb\n\n \n", "a\nb".encode("utf-16")],
)
def test_a_file_saved_another_way_gives_the_same_rows(tmp_path, saved):
    (tmp_path / "one").write_bytes(saved)
    (tmp_path / "two.gz").write_bytes(gzip.compress(b"x\ny\n"))
    assert read_aligned([tmp_path / "one", tmp_path / "two.gz"]) == [("a", "x"), ("b", "y")]


def test_only_a_line_feed_ends_a_line(tmp_path):
    (tmp_path / "text").write_bytes("a\u2028b\x85c\rd\n\ne\n".encode())
    assert read_lines(tmp_path / "text") == ["a\u2028b\x85c\rd", "", "e"]


@pytest.mark.parametrize(
    ("name", "saved", "message"),
    [
        ("text", "ok\ngrün\n".encode("cp1252"), "line 2, is not UTF-8"),
        ("text", "ok\n".encode("utf-16")[:-1], "is not UTF-8|cut short"),
        ("text", b"one\rtwo\r", "CR alone"),
        ("text.gz", gzip.compress(b"cut short")[:-9], "Cannot read"),
    ],
)
def test_an_unreadable_file_is_refused_with_the_cause(tmp_path, name, saved, message):
    (tmp_path / name).write_bytes(saved)
    with pytest.raises(UserError, match=message):
        read_lines(tmp_path / name)


def test_a_blank_line_at_the_end_does_not_hide_a_lost_line(tmp_path):
    (tmp_path / "one").write_text("a\nb\nc\n")
    (tmp_path / "two").write_text("A\nC\n\n")
    with pytest.raises(UserError, match=r"one has 3; .*two has 2"):
        read_aligned([tmp_path / "one", tmp_path / "two"])
