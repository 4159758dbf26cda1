import pytest

from camt.errors import UserError
from camt.schemas.loading import built_in_names, load_recipe, parse_overrides


@pytest.mark.parametrize("name", built_in_names())
def test_each_built_in_recipe_loads_under_its_name(name):
    assert load_recipe(name).name == name


def test_a_file_extends_another_and_its_paths_start_from_its_own_folder(tmp_path):
    (tmp_path / "base").mkdir()
    (tmp_path / "base/base.yaml").write_text("extends: multi30k-camt\nname: base\ncorpus: {path: text}\nmodel:\n")
    (tmp_path / "mine.yaml").write_text("extends: base/base.yaml\ntraining: {learning_rate: 1e-3, seed: 5}\n")
    recipe = load_recipe(str(tmp_path / "mine.yaml"), {"training.seed": 6})
    assert (recipe.name, recipe.corpus.path, recipe.model.layers) == ("mine", tmp_path / "base/text", 8)
    assert (recipe.training.learning_rate, recipe.training.seed) == (0.001, 6)


def test_overrides_are_read_by_the_type_of_their_setting():
    typed = [
        "corpus.target=no",
        "name=007",
        "features.grid=null",
        "subwords.lowercase=false",
        "evaluation.metrics=[chrf]",
    ]
    recipe = load_recipe("demo", parse_overrides(typed))
    assert (recipe.corpus.target, recipe.name, recipe.features.grid) == ("no", "007", None)
    assert (recipe.subwords.lowercase, recipe.evaluation.metrics) == (False, ("chrf",))


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("training.sead=1", "Did you mean training.seed"),
        ("training.seed", "write KEY=VALUE"),
        ("corpus.path=", "write KEY=VALUE"),
        ("features.revision=main", "features.revision"),
        ("training.seed=many", "training.seed: Input should be a valid integer"),
        ("training.learning_rate=nan", "finite"),
        ("model.heads=5", "multiple of heads"),
        ("questions.base_url=http://127.0.0.1:1/v1", "needs questions.model"),
        ("name=../elsewhere", "name: String should match"),
    ],
)
def test_a_mistake_names_its_key(assignment, message):
    with pytest.raises(UserError, match=message):
        load_recipe("demo", parse_overrides([assignment]))


def test_credentials_in_an_address_are_refused_and_not_repeated():
    with pytest.raises(UserError, match="no credentials") as caught:
        load_recipe("demo", {"questions.base_url": "http://me:secret@127.0.0.1/v1", "questions.model": "m"})
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("extends: bad.yaml", "extends itself"),
        ("a: [", "not valid"),
        ("model:\nmodel:", "line 2 repeats `model`"),
        ("- 1", "not a recipe"),
    ],
)
def test_a_broken_file_is_named(tmp_path, text, message):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(UserError, match=f"bad.yaml.*{message}"):
        load_recipe(str(tmp_path / "bad.yaml"))
