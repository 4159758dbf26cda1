import pytest

from camt.corpus.audit import audit
from camt.corpus.reading import make_row
from camt.errors import UserError
from camt.schemas.recipe import Audit


def rows(split, *pairs):
    return [make_row(split, line, source, target, None, None) for line, (source, target) in enumerate(pairs, 1)]


GOOD = [(f"dog number {n}", f"Hund Nummer {n}") for n in range(100)]
VAL = rows("val", ("a white cat", "eine weiße Katze"))


def test_unusable_rows_are_set_aside_doubtful_ones_are_named_and_test_rows_stay():
    train = rows(
        "train", ("a dog", "@@"), ("x" * 1001, "y"), ("Taxi", "taxi"), ("a long sentence", "ja"), GOOD[0], *GOOD
    )
    test = rows("test", ("", "leer"), GOOD[3])
    usable, findings = audit(train + VAL + test, Audit())
    assert usable == train[2:] + VAL + test
    assert {(f.check, f.split, f.set_aside): f.lines for f in findings.findings} == {
        ("empty", "train", True): [1],
        ("too long", "train", True): [2],
        ("untranslated", "train", False): [3],
        ("odd length", "train", False): [4],
        ("duplicate", "train", False): [6],
        ("empty", "test", False): [1],
        ("also in train", "test", False): [2],
    }


def test_too_many_unusable_rows_stop_the_run():
    with pytest.raises(UserError, match=r"10 of 110 training rows are unusable: 10 empty \(lines 1, 2, 3, ...\)"):
        audit(rows("train", *[("a dog", "")] * 10, *GOOD) + VAL, Audit())


def test_a_test_row_past_the_limit_is_refused_by_line():
    with pytest.raises(UserError, match="test line 1 has over 1,000 characters"):
        audit(rows("train", *GOOD) + VAL + rows("test", ("x" * 1001, "y")), Audit())


def test_a_test_row_is_not_unseen_for_its_letter_case_alone():
    _, findings = audit(rows("train", *GOOD) + VAL + rows("test", ("Dog number 3", "Hund Nummer 3")), Audit())
    assert [finding.check for finding in findings.grave] == ["nearly in train"]
