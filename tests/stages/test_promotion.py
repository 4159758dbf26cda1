import pytest

from camt.errors import UserError
from camt.schemas.recipe import Recipe
from camt.stages.promotion import promote
from camt.storage.runs import find_run, set_alias
from camt.storage.store import Store
from tests.support.corpora import real_split


def test_only_a_model_that_is_no_worse_becomes_production_and_each_is_judged_once(copy, tmp_path):
    store = Store(tmp_path / "store")

    def judged(changes):
        run = find_run(store, copy(changes, until="model").run)
        return promote(store, run, Recipe.model_validate(run.recipe)), find_run(store, "multi30k-cpu@production").number

    assert judged({"training.max_steps": 1})[1] == 2
    assert judged({"training.max_epochs": 30})[1] == 3
    decision, production = judged({"training.max_steps": 1})
    assert (production, "does not become" in decision) == (3, True)
    set_alias(store, "multi30k-cpu", "production", 2)
    assert promote(store, find_run(store, "multi30k-cpu@3"), Recipe(name="unused")) is None


def test_going_on_from_a_model_keeps_its_subwords_and_its_weights(built, copy, data, tmp_path):
    real_split(data, tmp_path / "corpus", "train", 24, 60)
    start = {"training.start_from": "multi30k-cpu@latest", "training.max_steps": 1, "training.learning_rate": 1e-9}
    earlier, model = built[1].stages["model"], copy(start, until="model").stages["model"]
    for name in ("codes.txt", "vocabulary.json"):
        assert (model.path / name).read_bytes() == (earlier.path / name).read_bytes()
    assert model.facts["validation loss"] == pytest.approx(earlier.facts["validation loss"], abs=2e-3)
    with pytest.raises(UserError, match=r"model\.width is 32 there"):
        copy(start | {"model.width": 16})
