"""What every benchmark shares."""

import multiprocessing
import resource
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, Literal, NamedTuple


class Bench(NamedTuple):
    data: Path
    store: Path  # kept between runs, for inputs that are slow to make and are not being timed
    scratch: Path
    gpu: bool
    seeds: Sequence[int]  # these two are for the models whose scores are measured
    overrides: Mapping[str, Any]


class Measured(NamedTuple):
    value: Any
    peak_mb: int | None = None


def apart(function: Callable[..., Any], *arguments: object) -> Measured:
    """In a process of its own, so that peak memory is its own and neither side tunes the other's allocator."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, function, *arguments).result()


def _with_peak(function: Callable[..., Any], *arguments: object) -> Measured:
    value = function(*arguments)
    return Measured(value, max(status_mb("VmHWM"), resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024))


def status_mb(field: str) -> int:
    return int(Path("/proc/self/status").read_text().partition(f"{field}:")[2].split()[0]) // 1024


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def result(
    name: str,
    ours: Measured,
    baseline: Measured | None = None,
    *,
    judge: Literal["ratio at least", "ratio at most", "at least", "at most"] = "at most",
    bound: float | None = None,
    note: str = "",
) -> dict[str, object]:
    """The ratio is ours over the baseline. With no bound, the row only informs."""
    ratio = ours.value / baseline.value if baseline else None
    judged = ratio if judge.startswith("ratio") else ours.value
    return {
        "name": name,
        "ours": round(ours.value, 2),
        "baseline": round(baseline.value, 2) if baseline else None,
        "ratio": round(ratio, 2) if ratio else None,
        "target": None if bound is None else f"{judge} {bound}",
        "met": None if bound is None else judged >= bound if judge.endswith("least") else judged <= bound,
        "peak_mb": [ours.peak_mb, baseline.peak_mb if baseline else None],
        "note": note,
    }
