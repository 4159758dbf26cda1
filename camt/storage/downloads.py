"""Files fetched once and checked against their checksums."""

from collections.abc import Mapping
from pathlib import Path

import pooch

from camt.errors import PassingFault, UserError
from camt.progress import Progress, in_batches


def download(base_url: str, checksums: Mapping[str, str], folder: Path, progress: Progress) -> None:
    """A file gets its name only once its checksum is right."""
    pooch.get_logger().setLevel("WARNING")
    for (name,) in in_batches(list(checksums), 1, "downloading", progress):
        url, path = f"{base_url.rstrip('/')}/{name}", folder / name
        try:
            pooch.retrieve(url, f"sha256:{checksums[name]}", path.name, path.parent)
        except ValueError:
            raise UserError(f"{url} does not have its pinned checksum. Set corpus.path to a true copy.") from None
        except OSError as error:
            raise PassingFault(f"Cannot download {url} ({error}). Try again, or set corpus.path to a copy.") from None
