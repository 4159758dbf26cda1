"""Progress on standard error: bars on a terminal, and a line now and then in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeRemainingColumn

from camt.stages.running import LISTENER

Listener = Callable[[str, str, int, int], None]
LOG_SECONDS = 20


@contextmanager
def showing_progress() -> Iterator[Listener]:
    console = Console(stderr=True, markup=False, highlight=False)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    bars = Progress(*columns, console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal)
    shown: dict[str, tuple[str, TaskID]] = {}
    logged: dict[str, float] = {}

    def draw(stage: str, activity: str, done: int, total: int) -> None:
        if stage in shown and (shown[stage][0] != activity or done >= total):
            bars.remove_task(shown.pop(stage)[1])
        if done >= total:
            return
        if stage not in shown:
            shown[stage] = activity, bars.add_task(f"{stage}: {activity}", total=total, completed=done)
        bars.update(shown[stage][1], completed=done, total=total if total > 1 else None)

    def log(stage: str, activity: str, done: int, total: int) -> None:
        now = time.monotonic()
        if activity in ("built", "reused"):
            console.print(f"{stage}: {activity}")
        elif now - logged.setdefault(stage, now) >= LOG_SECONDS:
            logged[stage] = now
            console.print(f"{stage}: {activity}" + (f" {done:,}/{total:,}" if total > 1 else ""))

    listener = draw if console.is_terminal else log
    token = LISTENER.set(listener)
    try:
        with bars:
            yield listener
    finally:
        LISTENER.reset(token)
