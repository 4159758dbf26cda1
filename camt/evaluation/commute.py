"""CoMMuTE (Futeral et al. 2023): each ambiguous sentence comes with two pictures, and a translation for each."""

from pathlib import Path

from camt.errors import UserError
from camt.vision.folder import PictureFolder


def commute_files(folder: Path, target: str) -> list[Path]:
    """The sources, the correct translations, the incorrect ones, and the pictures' names."""
    pair = folder / f"en-{target}" if (folder / f"en-{target}").is_dir() else folder
    paths = [pair / name for name in ("src.en", f"correct.{target}", f"incorrect.{target}", "img.order")]
    for path in paths:
        if not path.is_file():
            raise UserError(
                f"evaluation.commute: {path} is missing. Give CoMMuTE's folder, which has en-{target} in it."
            )
    return paths


def commute_pictures(folder: Path, names: list[str]) -> dict[str, str]:
    pictures = PictureFolder(folder)
    found = {name: path for name in names if (path := pictures.find(name))}
    if missing := [name for name in names if name not in found]:
        raise UserError(
            f"evaluation.commute: {len(missing)} of CoMMuTE's pictures are not in {folder}, such as {missing[0]}. "
            "Download them as its README says, into any folder below that one."
        )
    return found
