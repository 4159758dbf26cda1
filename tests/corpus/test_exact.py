import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from camt.corpus import exact
from camt.corpus.bpe import Segmenter
from camt.corpus.carrying import MARKS, Carrier, restore
from camt.corpus.vocabulary import Vocabulary
from tests.support.corpora import lines_of

AWKWARD = ["a", "B", "7", " ", "@@", "&", "&glue;", "￭", "▁", "红", "の", "，", "-", ".", "é", "👟", "<pad>", MARKS[0]]
TEXTS = st.lists(st.sampled_from(AWKWARD), max_size=12).map("".join) | st.text(
    st.characters(exclude_categories=["Cs", "Cc"]), max_size=20
)
PAIRS = [
    ("Red shoes by Nike, size 42", "Rote Schuhe von Nike, Größe 42"),
    ("a red hat & 1 cap", "Ein roter Hut & 1 Kappe"),
]
CARRIER = Carrier.learn(PAIRS + [("Slim shoes, size 1.", "Schmale Schuhe, Größe eins.")] * 9)


def spaced_once(text):
    return unicodedata.normalize("NFC", " ".join(text.split()))


@settings(max_examples=400)
@given(TEXTS)
def test_any_text_comes_back_through_marks_tokens_subwords_and_ids(text):
    vocabulary, segmenter = Vocabulary.learn([["a", "@@@"]]), Segmenter("#version: 0.2\n@ ￭</w>\n")
    hidden, _, carried = CARRIER.hide(spaced_once(text))
    for plain, spans in ((text, None), (hidden, carried)):
        back = exact.detokenise(vocabulary.decode(vocabulary.encode(segmenter.pieces(exact.tokenise(plain)))))
        assert (back if spans is None else restore(back, spans).lower()) == (
            spaced_once(text) if spans is None else spaced_once(text).lower()
        )


@pytest.mark.parametrize(
    ("text", "carried"),
    [
        ("Red hat by Adidas, size 38.5", ["Adidas", "38", "5"]),
        ("a hat & cap, X-200 by H&M", ["&", "X-200", "H&M"]),
        ("a @@ cap 👟 红色", ["@@", "👟", "红色"]),
        ("Red Shoes, size 1.", []),
        ("RED HAT, SIZE 1", []),
        ("SHOES, hat/cap by CAP", ["CAP"]),
        ("a crézy cap", ["crézy"]),
    ],
)
def test_numbers_names_codes_and_unknown_characters_are_carried_and_known_words_are_not(text, carried):
    assert list(CARRIER.hide(text)[2].values()) == carried


def test_training_hides_only_what_stands_in_both_sides():
    source, target, carried = CARRIER.hide("Nike hat by Puma, 42", "Hut von Nike, 142")
    (mark,) = carried
    assert (source, target) == (f"{mark} hat by Puma, 42", f"Hut von {mark}, 142")


def test_equal_digits_are_matched_by_their_place_in_a_decimal():
    source, target, carried = CARRIER.hide("5 by 2.5", "2,5 x 5")
    five, two, fraction = carried
    assert (source, target) == (f"{five} by {two}.{fraction}", f"{two},{fraction} x {five}")


def test_a_mark_that_the_model_drops_repeats_or_makes_up_loses_and_adds_nothing():
    one, two, three = MARKS[:3]
    assert restore(f"{one} Hut {one} {three}", {one: "Nike", two: "42"}) == "Nike Hut 42"


@pytest.mark.parametrize(
    ("rows", "source", "target", "carried"),
    [(400, "en", "de", True), (9000, "en", "de", True), (9000, "de", "en", False)],
)
def test_on_real_captions_an_unseen_name_is_carried_and_a_german_noun_is_not(data, rows, source, target, carried):
    sides = (lines_of(data / f"multi30k/data/task1/raw/train.{language}.gz")[:rows] for language in (source, target))
    assert bool(Carrier.learn(list(zip(*sides, strict=True))).hide("in Tanzschuhladen")[2]) == carried
