import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from camt.questions.checks import read_reply
from camt.schemas.rows import Caption

CAPTION = Caption("Two dogs.", "hash", 1)
GOOD = {"type": "number", "question": "How  many\ndogs?", "answer": 2}


@pytest.mark.parametrize("wrapping", ["{}", "```json\n{}\n```", "Here it is: {} Anything else?"])
def test_a_pair_is_read_from_among_other_words(wrapping):
    pair = read_reply(CAPTION, 1, wrapping.format(json.dumps(GOOD)), ["Number"])
    assert (pair.type, pair.question, pair.answer, pair.reason) == ("Number", "How many dogs?", "2", None)


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("", "no reply"),
        ("I cannot help with that.", "bad format"),
        ('{"type": "Number", "question": "How ma', "bad format"),
        (json.dumps(GOOD | {"answer": None}), "bad format"),
        (json.dumps(GOOD | {"answer": "..."}), "bad format"),
        (json.dumps(GOOD | {"answer": "a\ud800"}), "bad format"),
        (json.dumps(GOOD | {"answer": "very " * 20}), "too long"),
        (json.dumps(GOOD | {"type": "Riddle"}), "unknown type"),
    ],
)
def test_a_bad_reply_is_a_rejection_with_a_reason(reply, reason):
    assert read_reply(CAPTION, 1, reply, ["Number"]).reason == reason


@given(st.text() | st.dictionaries(st.sampled_from(list(GOOD)), st.text() | st.lists(st.none())).map(json.dumps))
def test_any_reply_is_rejected_or_gives_a_question_and_an_answer(reply):
    pair = read_reply(CAPTION, 1, reply, ["Number"])
    assert pair.reason or (pair.question and pair.answer)
