"""BLEU as the papers report it (Zuo et al. 2023; Zhang et al.)."""

from camt.schemas.recipe import Recipe

SYSTEMS = ("Transformer, text only", "Selective attention", "MMT-VQA", "CAMT")
BLEU = {
    ("de", "test2016"): (41.02, 41.65, 42.55, 43.72),
    ("de", "test2017"): (33.36, 34.27, 34.58, 36.10),
    ("de", "mscoco"): (29.88, 29.75, 30.96, 32.49),
    ("de", "test2018"): (30.52, None, 31.74, None),
    ("fr", "test2016"): (61.80, 61.87, 62.24, 64.53),
    ("fr", "test2017"): (53.46, 54.07, 54.89, 57.62),
    ("fr", "mscoco"): (44.52, 44.65, 45.75, 47.45),
    ("fr", "test2018"): (38.05, None, 38.72, 39.73),
    ("cs", "test2016"): (32.70, None, None, 35.31),
    ("cs", "test2018"): (27.62, None, None, 32.01),
    ("zh", "test"): (11.33, 13.33, 15.43, 17.22),
}
TRAINING_ROWS = {"multi30k": 29_000, "3am": 23_931}
TEST_ROWS = {"mscoco": 461, "test2018": 1071}  # the others have 1,000


def published_beside(recipe: Recipe, rows: dict[str, int]) -> dict[str, tuple[float | None, ...]]:
    """By split, where this run has the papers' rows and text processing. The audit may take a few training rows."""
    subwords, corpus = recipe.subwords, recipe.corpus
    as_published = subwords.lowercase and subwords.tokeniser == "moses" and not subwords.mask and corpus.source == "en"
    if not as_published or not 0 <= TRAINING_ROWS.get(corpus.name, 0) - rows["train"] < 30:
        return {}
    whole = [split for split, count in rows.items() if count == TEST_ROWS.get(split, 1000)]
    return {split: BLEU[corpus.target, split] for split in whole if (corpus.target, split) in BLEU}
