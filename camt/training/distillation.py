"""Self-distillation: a second model learns from the references and from a first model's translations."""

from pathlib import Path

from torch import Tensor

from camt.device import best_device
from camt.models.network import Network
from camt.models.search import Source, search_ids
from camt.progress import Progress, silent
from camt.schemas.recipe import Decoding, Training
from camt.schemas.results import Blueprint, Curves
from camt.schemas.rows import END, Example
from camt.storage.files import whole
from camt.storage.tables import read_table, write_table
from camt.training.loop import Data, train

BEAM = 2


def train_distilled(
    blueprint: Blueprint, settings: Training, data: Data, folder: Path, progress: Progress = silent
) -> tuple[dict[str, Tensor], Curves]:
    """As `train`. The weights and the curves are the second model's."""

    def teaching(activity: str, done: int, total: int) -> None:
        progress(f"{activity} (the teacher)", done, total)

    if not (kept := folder / "taught.parquet").exists():
        taught = _taught(blueprint, settings, data, folder / "teacher", teaching)
        with whole(kept) as path:
            write_table(path, Example, taught)
    both = [*data.training, *read_table(kept, Example)]
    return train(blueprint, settings, data._replace(training=both), folder, progress)


def _taught(blueprint: Blueprint, settings: Training, data: Data, folder: Path, progress: Progress) -> list[Example]:
    folder.mkdir(exist_ok=True)
    teacher, sees = Network(blueprint), blueprint.objective.mmt
    teacher.load_state_dict(train(blueprint, settings, data, folder, progress)[0])
    sources = [Source(tuple(row.source), row.picture_hash if sees else None) for row in data.training]
    found = search_ids(teacher.eval().to(best_device()), sources, data.features, Decoding(beam=BEAM), 1, progress)
    longest = max(len(row.target) for row in data.training)  # a runaway translation would widen every row
    pairs = zip(data.training, found, strict=True)
    return [row._replace(target=[*best.ids, END]) for row, (best,) in pairs if len(best.ids) < longest]
