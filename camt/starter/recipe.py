"""The settings of a first recipe for a user's file."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from camt.corpus.own import read_own
from camt.corpus.table import likeliest_table, table_with
from camt.errors import UserError
from camt.schemas.loading import validate_recipe
from camt.starter.columns import Columns, is_heading
from camt.starter.languages import language_named
from camt.starter.sizing import sized_for
from camt.vision.folder import PictureFolder

UNNAMED = {"source": "src", "target": "tgt"}


def starter_settings(files: Sequence[Path], given: Mapping[str, Any], gpu: bool) -> tuple[dict[str, Any], list[str]]:
    """The settings by dotted key, and what the user should know of them. What is `given` stands."""
    settings = (_of_a_table(files[0], given) if len(files) == 1 else _of_lines(files)) | dict(given)
    rows = read_own((recipe := validate_recipe("starter", settings, "for this file")).corpus)
    notes = [
        f"{len(rows):,} rows, {recipe.corpus.source} → {recipe.corpus.target}. (--set corpus.source turns it round.)"
    ]
    if {recipe.corpus.source, recipe.corpus.target} & {*UNNAMED.values()}:
        notes.append("The file does not name both languages. Set corpus.source and corpus.target in the recipe.")
    names = {row.picture for row in rows if row.picture}
    folder = PictureFolder(recipe.corpus.images or files[0].parent.absolute())
    found = [path for name in names if (path := folder.find(name))]
    if recipe.corpus.images and not names:
        raise UserError(f"{files[0]} names no pictures that camt can see. Add --set corpus.picture_column=NAME.")
    if names and not found:
        raise UserError(f"No picture, such as {min(names)}, is in {folder.root}. Add --set corpus.images=FOLDER.")

    chosen = sized_for(rows, gpu)
    if found:
        chosen["corpus.images"] = os.path.commonpath([str(Path(path).parent) for path in found])
        notes.append(f"{len(found):,} of the {len(names):,} pictures that it names are in {chosen['corpus.images']}.")
        if len(found) < len(names):
            chosen["corpus.missing_images"] = "text"
            notes.append("Rows whose picture is missing are used as text.")
        if not any(key.startswith("questions.") for key in given):
            chosen |= {"objective.vqa": 0, "objective.ctr": 0}
        chosen |= {"model.fusion": "words", "objective.aug": 0}
    else:
        chosen = {key: value for key, value in chosen.items() if not key.startswith("features.")}
        chosen |= {f"objective.{loss}": 0 for loss in ("mmt", "ctr", "vqa", "aug")}
        notes.append("It names no pictures, so the model translates from text alone.")
    return settings | chosen | dict(given), notes


def recipe_text(settings: Mapping[str, Any], folder: Path) -> str:
    """Paths inside `folder`, where the recipe will lie, are written from there, so that the two can move together."""
    sections: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, str | Path) and Path(value).is_relative_to(folder):
            value = Path(value).relative_to(folder)
        section, _, name = key.rpartition(".")
        (sections.setdefault(section, {}) if section else sections)[name] = (
            str(value) if isinstance(value, Path) else value
        )
    return yaml.safe_dump(sections, sort_keys=False, allow_unicode=True)


def _of_lines(files: Sequence[Path]) -> dict[str, Any]:
    if len(files) > 3:
        raise UserError("Give one table, or the files of sources, of targets and perhaps of pictures' names.")
    keys = ("corpus.path", "corpus.target_path", "corpus.pictures_path")
    settings: dict[str, Any] = {"corpus.name": "lines", **dict(zip(keys, map(Path.absolute, files), strict=False))}
    for (side, unnamed), file in zip(UNNAMED.items(), files, strict=False):
        settings[f"corpus.{side}"] = language_named(file.suffix) or language_named(file.name) or unnamed
    return settings


def _of_a_table(path: Path, given: Mapping[str, Any]) -> dict[str, Any]:
    named = {what: given.get(f"corpus.{what}_column") for what in ("source", "target", "picture", "split")}
    sheet, headings = given.get("corpus.sheet"), [*filter(None, named.values())]
    table = table_with(path, sheet, headings) if headings else likeliest_table(path, sheet, is_heading)
    columns = Columns(table, header_is_sure=bool(headings))
    remedy = "--set corpus.source_column=NAME --set corpus.target_column=NAME"
    target = columns.named(named["target"]) if named["target"] else None
    if not target and len(sure := [c for c in columns.texts if c.language == given.get("corpus.target", "")]) == 1:
        target = sure[0]
    sources = (
        [columns.named(named["source"])]
        if named["source"]
        else columns.side("source", given.get("corpus.source"), target)
    )
    # Of just two, the left one is the source.
    source = columns.only(
        sources[:1]
        if len(sources) == 2 and not target and not any(c.plays("target") for c in columns.texts)
        else sources,
        "the source",
        remedy,
    )
    target = target or columns.only(columns.side("target", given.get("corpus.target"), source), "the target", remedy)

    settings: dict[str, Any] = {"corpus.name": "table", "corpus.path": path.absolute()}
    if table.reading.sheet:
        settings["corpus.sheet"] = table.reading.sheet
    for side, column in (("source", source), ("target", target)):
        settings |= {f"corpus.{side}": column.language or UNNAMED[side], f"corpus.{side}_column": column.heading}
    for what, candidates in (("picture", columns.pictures), ("split", columns.splits)):
        if candidates and f"corpus.{what}_column" not in given:
            chosen = columns.only(candidates, f"the {what}", f"--set corpus.{what}_column=NAME")
            settings[f"corpus.{what}_column"] = chosen.heading
    return settings
