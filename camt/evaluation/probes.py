"""The colour and character probes of Li et al. 2022: how often a masked word is still translated."""

from collections.abc import Sequence
from pathlib import Path

from camt.errors import UserError
from camt.schemas.recipe import Probe
from camt.schemas.results import Score
from camt.storage.lines import read_lines

FOLDERS = {"test2016": "2016", "test2017": "2017", "mscoco": "coco"}
NO_SLOT, FREE = "-1", "-"
Slots = list[list[str]]  # of a sentence; each has the forms that fill it


def key_files(folder: Path, target: str, split: str, probe: Probe) -> dict[str, Path]:
    """By metric. A split that the probes do not cover has none."""
    if split not in FOLDERS:
        return {}
    pair = next((path for joint in "-2" if (path := folder / f"en{joint}{target}").is_dir()), folder)
    ending = {"colour": "color", "character": "people"}[probe]
    files = {f"probe_{kind}": pair / FOLDERS[split] / f"{kind}.{ending}" for kind in ("restrict", "relaxed")}
    for path in files.values():
        if not path.is_file():
            raise UserError(f"evaluation.probe_keys: {path} is missing. The folder holds en-{target}/2016 and so on.")
    return files


def read_keys(path: Path, lines: Sequence[int]) -> list[Slots]:
    keys = read_lines(path)
    if max(lines) > len(keys):
        raise UserError(f"evaluation.probe_keys: {path} has {len(keys):,} lines, and the test split has more.")
    return [[slot.split("/") for slot in keys[line - 1].lower().split() if slot != NO_SLOT] for line in lines]


def filled_slots(hypothesis: str, slots: Slots) -> int:
    """The hypothesis is tokenised. It is split at hyphens too, and a word fills one slot."""
    words, hits = hypothesis.lower().replace("-", " ").split(), 0
    for forms in slots:
        if filler := next((word for word in words if word in forms), None):
            words.remove(filler)
        hits += bool(filler or FREE in forms)
    return hits


def probe_accuracy(hypotheses: Sequence[str], keys: Sequence[Slots]) -> Score | None:
    hits = sum(filled_slots(*row) for row in zip(hypotheses, keys, strict=True))
    slots = sum(map(len, keys))
    return Score(value=100 * hits / slots, signature=f"slots:{slots}") if slots else None
