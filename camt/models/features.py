"""Pictures' features, as a model reads them."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

READ_AHEAD = 3  # steps


class FeatureTable:
    def __init__(self, hashes: Sequence[str], features: NDArray[np.float16]) -> None:
        self.row_of = {picture_hash: row for row, picture_hash in enumerate(hashes)}
        self._file = features.filename if isinstance(features, np.memmap) else None
        self._features = torch.from_numpy(features)  # [pictures, 1 + patches, width], perhaps mapped from disk

    def __reduce__(self) -> tuple[Callable[..., "FeatureTable"], tuple[object, ...]]:
        """Another process maps the same file, and gets no copy."""
        return _reopen, (list(self.row_of), self._file or self._features.numpy())

    @property
    def width(self) -> int:
        return self._features.shape[-1]

    def keep_on(self, device: torch.device) -> None:
        """Moves the table to a GPU that has room for it. Otherwise each batch is read from the host."""
        if device.type == "cuda" and self._features.nbytes < torch.cuda.mem_get_info(device)[0] // 2:
            self._features = self._features.to(device)

    def take(self, rows: Tensor) -> Tensor:
        return self._features.index_select(0, rows.to(self._features.device)).to(rows.device)

    def stream(self, steps: Tensor) -> Iterator[Tensor]:
        """`take` for each row of `steps`. From the host or the disk, one step's are read while another's are used."""
        if self._features.is_cuda:
            yield from map(self.take, steps)
            return

        def read(rows: Tensor) -> Tensor:
            taken = torch.empty((len(rows), *self._features.shape[1:]), dtype=torch.float16, pin_memory=steps.is_cuda)
            # NumPy copies on this one thread, and leaves the cores to the step.
            np.take(self._features.numpy(), rows.numpy(), axis=0, out=taken.numpy(), mode="clip")
            return taken

        with ThreadPoolExecutor(READ_AHEAD) as pool:
            reading: deque[Future[Tensor]] = deque()
            for rows in steps.cpu():
                reading.append(pool.submit(read, rows))
                if len(reading) > READ_AHEAD:
                    yield reading.popleft().result().to(steps.device)
            while reading:
                yield reading.popleft().result().to(steps.device)


def _reopen(hashes: Sequence[str], features: NDArray[np.float16] | Path | str) -> FeatureTable:
    return FeatureTable(hashes, features if isinstance(features, np.ndarray) else np.load(features, mmap_mode="r+"))
