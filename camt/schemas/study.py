"""A study: arms and seeds over a base recipe."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

from pydantic import Field, ValidationError, model_validator

from camt.errors import UserError
from camt.schemas.loading import BUILT_IN, absolute, load_recipe, parse_yaml, problems_of
from camt.schemas.recipe import Recipe, Section

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,39}$")]


class Trial(NamedTuple):
    arm: str
    seed: int
    base: str
    overrides: dict[str, Any]

    @property
    def recipe(self) -> Recipe:
        return load_recipe(self.base, self.overrides)


class Study(Section):
    name: Name
    base: str
    seeds: tuple[int, ...] = Field(default=(1, 2, 3), min_length=1)
    set: dict[str, Any] = {}
    arms: dict[Name, dict[str, Any]] = Field(min_length=1)  # dotted settings, and perhaps a `base` of its own
    baseline: str | None = None  # else the first arm

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.baseline and self.baseline not in self.arms:
            raise ValueError(f"the baseline {self.baseline} is not one of the arms")
        if len({*self.seeds}) < len(self.seeds):
            raise ValueError("a seed is given twice")
        return self

    def trials(self) -> list[Trial]:
        trials = []
        for arm, own in self.arms.items():
            for seed in self.seeds:
                overrides = self.set | own | {"training.seed": seed, "name": f"{self.name}.{arm}.{seed}"}
                trials.append(Trial(arm, seed, str(overrides.pop("base", self.base)), overrides))
        return trials


def study_names() -> list[str]:
    return sorted(path.stem for path in (BUILT_IN / "studies").glob("*.yaml"))


def load_study(study: str, overrides: Mapping[str, Any] | None = None, base: str | None = None) -> Study:
    """An override is a recipe's setting, for all arms that do not set it; ARM:SETTING; `seeds`; or `name`."""
    path = BUILT_IN / "studies" / f"{study}.yaml" if study in study_names() else Path(study).expanduser()
    if not path.is_file():
        raise UserError(f"No study {study}. Give a YAML file or one of: {', '.join(study_names())}.")
    document, overrides = parse_yaml(path.read_bytes(), path), dict(overrides or {})
    if not isinstance(document, dict):
        raise UserError(f"{path} is not a study: expected `base:` and `arms:`.")
    own = {key: overrides.pop(key) for key in ("seeds", "name") if key in overrides}
    try:
        read = Study.model_validate({"name": path.stem} | document | own)
    except ValidationError as error:
        raise UserError(f"Study {study}: {problems_of(error)}.") from None

    named, common = absolute(read.base, read.set, path.parent)
    arms = {}
    for arm, settings in read.arms.items():
        its_base, arms[arm] = absolute(settings.get("base", named), settings, path.parent)
        arms[arm] |= {"base": its_base} if "base" in settings else {}
    named, overrides = absolute(base or named, overrides)
    for key, value in overrides.items():
        arm, _, setting = key.rpartition(":")
        if arm and arm not in arms:
            raise UserError(f"{key}: {read.name} has no arm {arm}. It has: {', '.join(arms)}.")
        if setting == "training.seed":
            raise UserError("A study sets training.seed itself. Write --set 'seeds=[1, 2]'.")
        (arms[arm] if arm else common).update(absolute(named, {setting: value})[1])
    if base and all("base" in settings for settings in arms.values()):
        raise UserError(f"Every arm of {read.name} has a recipe of its own, so it takes no other base.")
    loaded = read.model_copy(update={"base": named, "set": common, "arms": arms})
    for trial in loaded.trials():  # a mistake in the last arm shows before the first has trained
        load_recipe(trial.base, trial.overrides)
    return loaded
