import io
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacremoses import MosesPunctNormalizer, MosesTokenizer
from subword_nmt.learn_bpe import learn_bpe

from camt.corpus.bpe import Segmenter, learn_codes
from camt.corpus.moses import Moses
from camt.corpus.vocabulary import Vocabulary
from camt.errors import UserError
from camt.progress import silent
from camt.storage.lines import read_lines
from tests.support.corpora import lines_of


@pytest.mark.parametrize("language", ["en", "cs", "de", "fr"])
def test_every_line_has_the_tokens_of_multi30ks_official_files(data, language):
    moses, files = Moses(language, lowercase=True), list((data / "expected/tokenized").glob(f"*.{language}.gz"))
    assert len(files) >= 3
    for official in files:
        raw = read_lines(data / f"multi30k/data/task1/raw/{official.name.partition('.')[0]}.{language}.gz")
        # One official English line has stray spaces.
        assert [moses.tokenise(line) for line in raw] == [" ".join(line.split()) for line in lines_of(official)]


@pytest.mark.parametrize("target", ["de", "fr"])
def test_codes_and_segmented_text_match_the_reference(data, target):
    def official(stem, language):
        return lines_of(data / f"expected/tokenized/{stem}.lc.norm.tok.{language}.gz")

    codes = learn_codes(official("train", "en") + official("train", target), 10_000, silent)
    assert codes.encode() == (data / f"expected/bpe/en-{target}.codes").read_bytes()
    segmenter = Segmenter(codes)
    for language in ("en", target):
        segmented = [" ".join(segmenter.pieces(line)) for line in official("test_2016_flickr", language)]
        assert segmented == lines_of(data / f"expected/bpe/en-{target}.test2016.{language}")


AWKWARD = [*"     .,.'\"()%:;?-`«»„“’…\xa0\t\x01<&1", "a", "no", "Dr", "mr", "l", "É", "ř", "猫", "dog", "The", "z.B"]


@pytest.mark.parametrize("language", ["en", "de", "fr", "cs"])
def test_tokenising_by_stretches_equals_sacremoses_on_whole_lines(language):
    rng, moses = random.Random(0), Moses(language, lowercase=False)
    normaliser, tokeniser = MosesPunctNormalizer(language, perl_parity=True), MosesTokenizer(language)
    for _ in range(3000):
        line = "".join(rng.choice(AWKWARD) + rng.choice(["", " "]) for _ in range(rng.randrange(12)))
        assert moses.tokenise(line).split() == tokeniser.tokenize(normaliser.normalize(f"{line}\n")), line


@given(st.lists(st.text("aab ", min_size=5, max_size=30), min_size=1), st.integers(1, 40))
def test_merges_from_the_heap_equal_subword_nmts(lines, merges):
    lines, theirs = [*lines, "ab ab"], io.StringIO()
    learn_bpe(lines, theirs, merges)
    assert learn_codes(lines, merges, silent) == theirs.getvalue()


def test_decomposed_accents_give_the_same_tokens():
    assert Moses("de", lowercase=True).tokenise("Ma\u0308nner.") == "männer ."


def test_chinese_is_split_into_characters_and_comes_back_whole():
    moses, text = Moses("zh", lowercase=False), "写着“STOP”的2个标志，在路边。"
    assert moses.tokenise(text) == "写 着 “ STOP ” 的 2 个 标 志 ， 在 路 边 。"
    assert moses.detokenise(moses.tokenise(text)) == text


TRAINING = ["the cat sat on the mat", "the rat sat on that hat"]
SEGMENTER = Segmenter(learn_codes(TRAINING, 10, silent))
VOCABULARY = Vocabulary.learn(map(SEGMENTER.pieces, TRAINING))
MOSES = Moses("en", lowercase=False)


@given(st.text() | st.text("the cat@<>/w&ü猫\u2028") | st.sampled_from(["</s> <pad> <0x41>", "a@@ b @@"]))
def test_any_text_has_ids_and_comes_back_from_them(text):
    tokenised = MOSES.tokenise(text)
    assert VOCABULARY.decode(VOCABULARY.encode(SEGMENTER.pieces(tokenised))) == " ".join(tokenised.split())


@given(st.lists(st.integers(0, len(VOCABULARY.pieces) - 1)))
def test_whatever_a_model_emits_is_one_line(ids):
    assert (
        len(VOCABULARY.decode([*ids, VOCABULARY.pieces.index("<0x0A>"), 300 % len(VOCABULARY.pieces)]).splitlines())
        <= 1
    )


@pytest.mark.parametrize("text", ["a b", "ab cd"])
def test_text_with_nothing_to_merge_is_refused(text):
    with pytest.raises(UserError, match="too small"):
        learn_codes([text], 10, silent)
