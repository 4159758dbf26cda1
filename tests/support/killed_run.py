"""The camt command, killed with SIGKILL at a chosen point: STAGE POINT camt-arguments...

POINT is `publishing` (the output is written but not yet renamed), or ACTIVITY:N (N units of it are done).
"""

import os
import signal
import sys
from contextlib import contextmanager

from camt.cli import app, runs
from camt.stages.running import LISTENER
from camt.storage import store
from camt.vision import shards

victim, point = sys.argv.pop(1), sys.argv.pop(1)
seal = store._seal


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def seal_or_die(folder):
    if point == "publishing" and folder.parents[1].name == victim:
        die()
    return seal(folder)


def listen(stage, activity, done, total):
    wanted, _, count = point.partition(":")
    if victim == stage and activity == wanted and done >= int(count):
        die()


@contextmanager
def listening():
    LISTENER.set(listen)
    yield listen


store._seal, runs.showing_progress, shards.SHARD_PICTURES = seal_or_die, listening, 8
app.main()
