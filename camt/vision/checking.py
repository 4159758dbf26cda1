"""Finding every picture that cannot be read, before any is used."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from os import cpu_count
from pathlib import Path

from camt.errors import UserError
from camt.progress import Progress, in_batches
from camt.storage.items import ItemCache
from camt.storage.store import Store
from camt.vision.pictures import open_picture


def check_pictures(store: Store, paths: Mapping[str, str], progress: Progress) -> None:
    """`paths` are by content hash. A picture that was read once is not read again."""
    cache, faults = ItemCache(store, "readable"), list[str]()
    with ThreadPoolExecutor(cpu_count()) as pool:
        for batch in in_batches(sorted(paths.keys() - cache.get(paths).keys()), 500, "checking pictures", progress):
            found = dict(zip(batch, pool.map(_fault_of, (paths[picture] for picture in batch)), strict=True))
            cache.put({picture: b"" for picture, fault in found.items() if not fault})
            faults += filter(None, found.values())
    if faults:
        advice = "Replace them, or remove them and set corpus.missing_images to `text` or `drop`."
        raise UserError("\n".join([f"{len(faults):,} of the pictures cannot be used. {advice}", *sorted(faults)]))


def _fault_of(path: str) -> str | None:
    try:
        open_picture(Path(path), roughly=True)
    except UserError as error:
        return str(error)
    return None
