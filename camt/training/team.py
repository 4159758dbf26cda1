"""Data-parallel training: several processes, each with a share of every batch."""

import multiprocessing
import os
import pickle
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, distributed

from camt.errors import UserError
from camt.training.flat import fill_from, flatten


class Team(NamedTuple):
    rank: int = 0
    size: int = 1

    def gather(self, own: Tensor) -> Tensor:
        """Every process's rows. Only its own carry a gradient, so the gradients add up to the whole."""
        if self.size == 1:
            return own
        parts = [torch.empty_like(own) for _ in range(self.size)]
        distributed.all_gather(parts, own.detach().contiguous())
        parts[self.rank] = own
        return torch.cat(parts)

    def add_up(self, tensors: list[Tensor]) -> None:
        """Replaces each tensor by its sum over the processes, in one exchange."""
        if self.size > 1:
            flat = flatten(tensors)
            distributed.all_reduce(flat)
            fill_from(flat, tensors)


@contextmanager
def assemble(size: int, folder: Path, follow: Callable[[Team], object]) -> Iterator[Team]:
    """The caller leads, as rank 0. Each other rank runs `follow` in a process that ends when the leader does."""
    if size == 1:
        yield Team()
        return
    if torch.cuda.is_available() and size > torch.cuda.device_count():
        raise UserError(f"training.processes is {size}, but only {torch.cuda.device_count()} GPUs are visible.")
    meeting, threads, spawn = folder / "meeting", torch.get_num_threads(), multiprocessing.get_context("spawn")
    meeting.unlink(missing_ok=True)
    # Too large an argument would block `start` for ever if the new process died before reading it. It goes through
    # memory, since nothing that a store holds is ever unpickled.
    brief = pickle.dumps(follow)
    shared = spawn.RawArray("B", len(brief))
    memoryview(shared).cast("B")[:] = brief
    followers, over = [], threading.Event()
    try:
        for rank in range(1, size):
            follower = spawn.Process(target=_follow, args=(shared, Team(rank, size), meeting))
            follower.start()
            followers.append(follower)
            threading.Thread(target=_watch, args=(follower, over), daemon=True).start()
        _join(Team(0, size), meeting)
        yield Team(0, size)
    finally:
        over.set()
        for follower in followers:
            follower.kill()
            follower.join()
        if distributed.is_initialized():
            # NCCL would wait for the followers before it let go.
            abort = distributed.distributed_c10d._abort_process_group
            (abort if torch.cuda.is_available() else distributed.destroy_process_group)()
        torch.set_num_threads(threads)


def _watch(follower: BaseProcess, over: threading.Event) -> None:
    """The leader would wait for a dead follower inside a call that nothing can interrupt."""
    wait([follower.sentinel])
    if not over.wait(5) and follower.exitcode:
        print("camt: a training process died. Run the same command again to resume.", file=sys.stderr, flush=True)
        os._exit(1)


def _follow(brief: Any, team: Team, meeting: Path) -> None:
    def end_with_the_leader() -> None:
        if leader := multiprocessing.parent_process():
            leader.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the leader's to handle
    threading.Thread(target=end_with_the_leader, daemon=True).start()
    _join(team, meeting)
    with suppress(UserError):  # the leader sees the same numbers, and reports
        pickle.loads(brief)(team)


def _join(team: Team, meeting: Path) -> None:
    loopback = socket.if_indextoname(1)
    for library in ("GLOO", "NCCL"):
        os.environ.setdefault(f"{library}_SOCKET_IFNAME", loopback)
    if torch.cuda.is_available():
        torch.cuda.set_device(team.rank)
    torch.set_num_threads(max(1, torch.get_num_threads() // team.size))
    distributed.init_process_group(
        "nccl" if torch.cuda.is_available() else "gloo",
        store=distributed.FileStore(str(meeting)),  # type: ignore[attr-defined]
        rank=team.rank,
        world_size=team.size,
        timeout=timedelta(minutes=10),
    )
