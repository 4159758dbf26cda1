"""Each change rebuilds what it affects, and nothing else. The store is a copy, so these also show that it can move."""

import pyarrow.parquet as pq
import pytest

from camt.errors import UserError
from camt.schemas.rows import Pair
from camt.storage.tables import read_table
from tests.support.corpora import TEXT_ONLY, lines_of, real_split, write_split
from tests.support.endpoint import caption_of
from tests.support.running import built_stages


def pairs_of(summary, table="pairs"):
    return read_table(summary.stages["questions"].path / f"{table}.parquet", Pair)


def test_a_second_run_builds_nothing_and_makes_no_version(built, copy, endpoint):
    assert len(built_stages(built[1])) == 11
    again = copy({"training.checkpoint_seconds": 1, "questions.concurrency": 2})
    assert (built_stages(again), again.run, endpoint.requests) == (set(), "multi30k-cpu@1", [])


def test_another_beam_retrains_nothing(copy):
    summary = copy({"decoding.beam": 1})
    assert (built_stages(summary), summary.run) == ({"translations", "scores", "report"}, "multi30k-cpu@2")


def test_another_metric_retranslates_nothing(copy):
    summary = copy({"evaluation.metrics": ["chrf"]})
    assert built_stages(summary) == {"scores", "report"}
    assert list(summary.scores.splits["test2016"].headline) == ["chrf"]


def test_a_higher_threshold_asks_only_for_the_rows_that_now_fail(built, copy, endpoint):
    before = pairs_of(built[1])
    threshold = sorted(pair.sbert for pair in before)[5]
    summary = copy({"questions.min_sbert": threshold})
    failing = {pair.source: pair.round for pair in before if pair.sbert < threshold and pair.round < 3}
    assert {caption_of(request) for request in endpoint.requests} == set(failing) != set()
    assert all(request["seed"] > failing[caption_of(request)] for request in endpoint.requests)
    assert built_stages(summary) == {"questions", "tokens", "model", "translations", "analysis", "scores", "report"}


def test_a_threshold_that_changes_no_pair_retrains_nothing(built, copy):
    threshold = min(pair.sbert for pair in pairs_of(built[1]))
    assert built_stages(copy({"questions.min_sbert": threshold})) <= {"questions", "report"}


def test_a_second_language_reuses_features_and_questions_even_if_it_loses_other_rows(copy, tmp_path, endpoint):
    french = lines_of(tmp_path / "corpus/data/task1/raw/train.fr")
    write_split(tmp_path / "corpus", "train", fr=[*french[:2], "@@", *french[3:]])  # that row has a photo
    summary = copy({"corpus.target": "fr"})
    assert summary.stages["audit"].facts["set aside"] == 1
    assert set(summary.stages) - built_stages(summary) == {"features", "questions", "ambiguity"}
    assert endpoint.requests == []


def test_another_test_split_retrains_nothing_and_encodes_only_its_pictures(copy, data, tmp_path):
    shards = set((tmp_path / "store/features").rglob("*.parquet"))
    real_split(data, tmp_path / "corpus", "test_2017_mscoco", 2, 2)
    summary = copy()
    assert set(summary.stages) - built_stages(summary) == {"questions", "subwords", "model", "ambiguity"}
    (shard,) = set((tmp_path / "store/features").rglob("*.parquet")) - shards
    assert pq.read_metadata(shard).num_rows == 2
    assert list(summary.scores.splits) == ["test2016", "mscoco"]


def test_new_training_rows_cost_only_their_own_questions_and_features(built, copy, data, tmp_path, endpoint):
    known = {pair.source for pair in pairs_of(built[1]) + pairs_of(built[1], "rejected")}
    shards = set((tmp_path / "store/features").rglob("*.parquet"))
    real_split(data, tmp_path / "corpus", "train", 25, 20)  # and most rows get another line number
    copy(until="tokens")
    assert len({caption_of(request) for request in endpoint.requests}) == 1
    assert caption_of(endpoint.requests[0]) not in known
    assert copy(until="features").stages["features"].facts == {"pictures": 33, "encoded": 0}  # the audit did
    assert len(set((tmp_path / "store/features").rglob("*.parquet")) - shards) == 1


def test_the_same_rows_saved_another_way_invalidate_nothing_below_the_corpus(copy, tmp_path):
    path = tmp_path / "corpus/data/task1/raw/train.en"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b"\r\n\r\n")
    assert built_stages(copy()) == {"corpus"}


def test_a_text_only_recipe_skips_questions_and_features(copy):
    summary = copy(TEXT_ONLY, recipe="multi30k-transformer")
    assert [name for name, outcome in summary.stages.items() if outcome.status == "skipped"] == [
        "questions",
        "features",
        "ambiguity",
    ]
    assert list(summary.scores.splits["test2016"].conditions) == ["none"]


@pytest.mark.parametrize("recipe", ["multi30k-selective-attention", "multi30k-mmt-vqa", "multi30k-camt"])
def test_the_published_recipes_run(copy, recipe):
    summary = copy({"features.encoder": "clip", "features.grid": 2}, recipe=recipe)
    assert list(summary.scores.splits["test2016"].conditions) == ["right", "shuffled", "none"]


def test_a_diverging_run_publishes_no_model_and_no_version(copy, tmp_path):
    with pytest.raises(UserError, match="not finite"):
        copy({"training.learning_rate": 1e30})
    assert len(list((tmp_path / "store/artifacts/model").iterdir())) == 1
    assert len(list((tmp_path / "store/runs/multi30k-cpu").iterdir())) == 1


def test_questions_that_no_loss_uses_are_written_only_when_asked_for_by_name(built, copy):
    tuned = {"model.fusion": "words", "objective.ctr": 0, "objective.vqa": 0, "objective.aug": 0}
    summary = copy(tuned)
    assert summary.stages["questions"].status == "skipped"
    assert list(summary.scores.splits["test2016"].conditions) == ["right", "shuffled", "none"]
    assert copy(tuned, until="questions").stages["questions"].path.name == built[1].stages["questions"].path.name
    assert built_stages(copy(tuned | {"decoding.guidance": 2})) == {"translations", "scores", "report"}
