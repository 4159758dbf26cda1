"""How long work reports on itself, and how it is shared out."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")

# Called with (activity, done, total). It may raise, which is how work in a thread is told to stop.
Progress = Callable[[str, int, int], None]
# Calls a function with each tuple of arguments, on other machines, and returns when all are done.
Spread = Callable[[str, Callable[..., object], Sequence[tuple[object, ...]], Progress], None]


def silent(activity: str, done: int, total: int) -> None:
    pass


def in_batches(items: Sequence[T], size: int, activity: str, progress: Progress) -> Iterator[Sequence[T]]:
    for start in range(0, len(items), size):
        progress(activity, start, len(items))
        yield items[start : start + size]
    if items:
        progress(activity, len(items), len(items))
