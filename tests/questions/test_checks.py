import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from camt.questions.checks import check_answer, check_format, read_reply
from camt.schemas.rows import Caption, Pair

CAPTION = Caption("Two dogs.", "hash", 1)
GOOD = {"type": "number", "question": "How  many\ndogs?", "answer": 2}


def read(reply):
    return check_answer(check_format(read_reply(CAPTION, 1, reply), ["Number"]), caption_only=True)


@pytest.mark.parametrize("wrapping", ["{}", "```json\n{}\n```", "Here it is: {} Anything else?"])
def test_a_pair_is_read_from_among_other_words(wrapping):
    pair = read(wrapping.format(json.dumps(GOOD)))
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
    assert read(reply).reason == reason


@given(st.text() | st.dictionaries(st.sampled_from(list(GOOD)), st.text() | st.lists(st.none())).map(json.dumps))
def test_any_reply_is_rejected_or_gives_a_question_and_an_answer(reply):
    pair = read(reply)
    assert pair.reason or (pair.question and pair.answer)


@pytest.mark.parametrize(
    ("question", "answer", "caption_only", "reason"),
    [
        ("What colour is the ball?", "Not specified.", False, "non-answer"),
        ("What colour is the ball?", "N/A", False, "non-answer"),
        ("What colour is the ball?", "It cannot be determined", False, "non-answer"),
        ("What is the ball?", "A ball.", False, "answer in question"),
        ("Which woman is it?", "man", False, None),
        ("What colour is the ball?", "Red", False, None),
        ("What colour is the ball?", "Red", True, "unsupported"),
        ("What do they do?", "Running", True, None),
        ("Who runs?", "The gray dog", True, None),
        ("How many balls are there?", "1", True, None),
        ("Where are they?", "an unknown park", True, None),
        ("What do they chase?", "A balloon", True, "unsupported"),
    ],
)
def test_answers_that_say_nothing_new_or_true_are_rejected(question, answer, caption_only, reason):
    pair = Pair("Two grey dogs run after a ball in an unknown park.", "", 1, "Noun", question, answer)
    assert check_answer(pair, caption_only).reason == reason
