import numpy as np
import pytest
import torch
from PIL import Image

from camt.progress import silent
from camt.questions.filters import Filters
from camt.schemas.recipe import Questions
from camt.schemas.rows import Pair, Row
from camt.storage.items import ItemCache
from camt.storage.store import Store
from camt.storage.tables import read_table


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


def test_what_was_embedded_once_is_never_embedded_again(tmp_path, monkeypatch):
    cache = ItemCache(Store(tmp_path), "embeddings")
    pairs = [Pair("A dog runs.", "hash", 1, "Noun", "What runs?", "A dog")]
    first = Filters(Questions(), cache, lambda hashes: np.ones((len(hashes), 768), np.float32), silent).judge(pairs)
    monkeypatch.delattr(Filters, "_sbert")
    monkeypatch.delattr(Filters, "_clip")
    assert Filters(Questions(), cache, None, silent).judge(pairs) == first
