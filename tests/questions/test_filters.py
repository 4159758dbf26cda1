import pytest
import torch
from PIL import Image

from camt.questions.calibration import calibrate
from camt.questions.filters import Filters
from camt.schemas.rows import Pair, Row
from camt.storage.tables import read_table
from camt.vision.matching import Matcher
from tests.support.running import tables_of


def test_scores_equal_those_of_the_libraries_used_plainly(built):
    import open_clip
    from sentence_transformers import SentenceTransformer

    folder, summary = built
    pairs = read_table(summary.stages["questions"].path / "pairs.parquet", Pair)[:4]
    names = {row.picture_hash: row.picture for row in read_table(summary.stages["audit"].path / "rows.parquet", Row)}
    texts = [f"{pair.question} {pair.answer}" for pair in pairs]

    sbert = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
    expected = sbert.similarity_pairwise(sbert.encode(texts), sbert.encode([pair.source for pair in pairs]))
    assert [pair.sbert for pair in pairs] == pytest.approx(expected.tolist(), abs=2e-4)

    clip, _, prepare = open_clip.create_model_and_transforms("ViT-B-32-quickgelu", "openai", require_pretrained=True)
    pixels = torch.stack([prepare(Image.open(folder / "corpus/photos" / names[pair.picture_hash])) for pair in pairs])
    with torch.no_grad():
        read = clip.eval().encode_text(open_clip.get_tokenizer("ViT-B-32-quickgelu")(texts))
        expected = torch.cosine_similarity(clip.encode_image(pixels), read)
    assert [pair.clip for pair in pairs] == pytest.approx(expected.tolist(), abs=5e-4)


def test_what_was_embedded_once_is_never_embedded_again(built, copy, monkeypatch):
    monkeypatch.delattr(Filters, "_sbert")
    monkeypatch.delattr(Matcher, "_clip")
    assert tables_of(copy({"questions.max_failed": 0.9}, until="questions")) == tables_of(built[1])


def test_calibration_keeps_the_share_asked_for_and_scores_the_other_half():
    class ByWord:
        """A true pair scores its number in thousandths, and any other -1."""

        def sbert_scores(self, pairs):
            return [int(pair.source) / 1000 if pair.source == pair.answer else -1 for pair in pairs]

        def clip_scores(self, pairs):
            return [0.5] * len(pairs)

    pairs = [Pair(str(n), f"picture {n}", 1, "Noun", "Which?", str(n)) for n in range(1000)]
    found = calibrate(pairs, ByWord(), keep=0.9)
    both, _, clip = found.rates
    assert found.calibrated_on + found.held_out == 1000
    assert (both.min_sbert, both.true_kept) == (pytest.approx(0.1, abs=0.03), pytest.approx(90, abs=4))
    assert (both[-2:], clip[-3:]) == ((100, 100), (100, 0, 0))
