"""From a recipe's name or file, its ancestors and the user's overrides, to a validated recipe."""

from collections.abc import Mapping
from difflib import get_close_matches
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from camt.errors import UserError
from camt.schemas.recipe import OWN_CORPORA, Recipe, Section

BUILT_IN = Path(str(files("camt") / "recipes"))
PATH_KEYS = (
    "corpus.path",
    "corpus.images",
    "corpus.target_path",
    "corpus.pictures_path",
    "questions.path",
    "questions.template",
    "evaluation.probe_keys",
    "evaluation.commute",
)
MODEL_KEYS = (
    "features.model",
    "questions.model",
    "questions.sbert_model",
    "questions.clip_model",
)  # a name, or a folder
SECTIONS = {
    name: field.annotation
    for name, field in Recipe.model_fields.items()
    if isinstance(field.annotation, type) and issubclass(field.annotation, Section)
}
KEYS = ["name", *(f"{name}.{key}" for name, section in SECTIONS.items() for key in section.model_fields)]


def built_in_names() -> list[str]:
    return sorted(path.stem for path in BUILT_IN.glob("*.yaml"))


def parse_overrides(assignments: list[str]) -> dict[str, Any]:
    """Values stay text, for the schema to read: YAML would take the language `no` for false."""
    overrides: dict[str, Any] = {}
    for assignment in assignments:
        key, _, value = assignment.partition("=")
        if not value:
            raise UserError(f"--set {assignment}: write KEY=VALUE, as in training.seed=2. The value null unsets a key.")
        structured = value == "null" or value.startswith("[")
        overrides[key.strip()] = parse_yaml(value, f"--set {key}") if structured else value
    return overrides


def load_recipe(recipe: str, overrides: Mapping[str, Any] | None = None) -> Recipe:
    path = _locate(recipe, Path())
    return validate_recipe(path.stem, {**_read(path, ()), **(overrides or {})}, recipe)


def validate_recipe(name: str, settings: Mapping[str, Any], origin: str) -> Recipe:
    """`settings` are by dotted key. Unless they say otherwise, a user's own corpus gives text fit to publish."""
    own = settings.get("corpus.name") in OWN_CORPORA
    settings = {**({"subwords.lowercase": False, "subwords.tokeniser": "exact"} if own else {}), **settings}
    nested: dict[str, Any] = {"name": settings.pop("name", name)}
    for key, value in settings.items():
        if key not in KEYS:
            close = get_close_matches(key.lower(), KEYS, n=1)
            raise UserError(f"{key} is not a setting. " + (f"Did you mean {close[0]}?" if close else "See the docs."))
        section, field = key.split(".")
        nested.setdefault(section, {})[field] = value
    try:
        return Recipe.model_validate(nested)
    except ValidationError as error:
        raise UserError(f"Recipe {origin}: {problems_of(error)}.") from None


def absolute(recipe: str, overrides: Mapping[str, Any], folder: Path = Path()) -> tuple[str, dict[str, Any]]:
    """The same recipe and overrides, for a process that does not start in `folder`."""
    named = recipe if recipe in built_in_names() else str(_locate(recipe, folder))
    return named, _anchored(overrides, folder.absolute())


def _anchored(settings: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    anchored = dict(settings)
    for key in (*PATH_KEYS, *MODEL_KEYS):
        beside = folder / Path(str(settings.get(key))).expanduser()
        if settings.get(key) and (key in PATH_KEYS or beside.is_dir()):
            anchored[key] = str(beside)
    return anchored


def problems_of(error: ValidationError) -> str:
    """The values are left out: a misplaced key must not reach a log."""
    return "; ".join(
        f"{'.'.join(map(str, e['loc']))}: {e['msg'].removeprefix('Value error, ')}" for e in error.errors()
    )


def _locate(recipe: str, folder: Path) -> Path:
    if recipe in built_in_names():
        return BUILT_IN / f"{recipe}.yaml"
    path = folder / Path(recipe).expanduser()
    if not path.is_file():
        raise UserError(f"No recipe {recipe}. Give a YAML file or one of: {', '.join(built_in_names())}.")
    return path.resolve()


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """PyYAML would let a second `training:` silently replace the first."""
        names = [key.value for key, _ in node.value]
        for place, (key, _) in enumerate(node.value):
            if key.value in names[:place]:
                raise yaml.YAMLError(f"line {key.start_mark.line + 1} repeats `{key.value}`. Merge the two.")
        return super().construct_mapping(node, deep)


def parse_yaml(text: str | bytes, origin: object) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.YAMLError as error:
        raise UserError(f"{origin} is not valid UTF-8 YAML: {error}") from None


def _read(path: Path, children: tuple[Path, ...]) -> dict[str, Any]:
    """A file's settings over those of its ancestors, by dotted key."""
    if path in children:
        raise UserError(f"{path} extends itself. Remove one `extends`.")
    document = parse_yaml(path.read_bytes(), path)
    if not isinstance(document, dict):
        raise UserError(f"{path} is not a recipe: expected sections such as `corpus:` and `training:`.")
    settings: dict[str, Any] = {}
    if parent := document.pop("extends", None):
        settings = _read(_locate(str(parent), path.parent), (*children, path))
        settings.pop("name", None)
    own: dict[str, Any] = {}
    for name, value in document.items():
        if isinstance(value, dict):
            own |= {f"{name}.{key}": item for key, item in value.items()}
        elif value is not None or name not in SECTIONS:
            own[str(name)] = value
    return settings | _anchored(own, path.parent)
