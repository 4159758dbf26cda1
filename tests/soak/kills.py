"""python -m tests.soak.kills DATA [TRIAL...]: a small real corpus through SIGKILLs, a full disk and other mishaps.

The full disk is a small tmpfs, so that trial needs the right to mount one.
"""

import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.support.corpora import small_multi30k, small_overrides
from tests.support.endpoint import endpoint_server
from tests.support.running import BIN, as_options, camt
from tests.support.servers import eventually, prefect_server

KILLS = 100


class Trial:
    def __init__(self, corpus, server, store):
        self.server, self.store = server, store
        overrides = small_overrides(corpus, server.url) | {
            "training.checkpoint_seconds": 0.2,
            "training.max_epochs": 40,
        }
        self.command = [BIN / "camt", "run", "multi30k-cpu", "--json", "--store", store, *as_options(overrides)]
        self.finished = {}
        server.requests.clear()

    def start(self, **environment):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(self.command, env=os.environ | environment, **pipes)

    def check(self):
        """What is published is whole, and what was finished before is still the same file."""
        now = {
            path: path.stat().st_mtime_ns
            for pattern in ("artifacts/*/*/*", "features/*/[!.]*")
            for path in self.store.glob(pattern)
        }
        assert self.finished.items() <= now.items()
        if now != self.finished:
            assert camt("verify", "--store", self.store).returncode == 0
        self.finished = now

    def result(self, process=None):
        output, errors = (process or self.start()).communicate()
        assert output, errors
        self.check()
        self.stages = {name: stage for name, stage in json.loads(output)["stages"].items() if stage["path"]}
        return files_of(self.stages)

    @property
    def repeated_requests(self):
        return len(self.server.requests) - len({json.dumps(body) for body in self.server.requests})


def files_of(stages):
    return {
        name: json.loads(Path(s["path"], "manifest.json").read_text())["files"]
        for name, s in stages.items()
        if s["path"]
    }


def kills(new_trial, expected):
    """Each kill comes at a random moment within a span that grows while kills bring no progress."""
    rng, killed, stores, repeated, working = random.Random(0), 0, 0, 0, Counter()
    while killed < KILLS:
        trial, span = new_trial(f"kills-{stores}"), 1.0
        while killed < KILLS:
            process, before = trial.start(), trial.finished
            try:
                process.wait(rng.uniform(0.3, 0.3 + span))
                break
            except subprocess.TimeoutExpired:
                process.kill()
                process.communicate()
            killed += 1
            working.update({path.parent.name for path in trial.store.glob("work/*/*")} or ["none"])
            trial.check()
            span = span * 1.25 if trial.finished == before else span * 0.8
        assert trial.result() == expected
        stores, repeated = stores + 1, repeated + trial.repeated_requests
    return f"{killed} kills in {stores} stores; unfinished at a kill: {dict(working)}; {repeated} asked again"


def full_disk(new_trial, expected):
    trial, stops = new_trial("disk"), []
    trial.store.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64k", "tmpfs", trial.store], check=True)
    try:
        for kilobytes in (64, 400, 900, 1400, 2000, 100_000):
            subprocess.run(["mount", "-o", f"remount,size={kilobytes}k", trial.store], check=True)
            _, errors = (process := trial.start()).communicate()
            assert process.returncode in (0, 2) and "Traceback" not in errors, errors
            stops += [errors.splitlines()[-1][-120:]] if process.returncode else []
            trial.check()
        assert stops
        assert trial.result() == expected
    finally:
        subprocess.run(["umount", trial.store], check=True)
    return f"stopped {len(stops)} times: {stops}"


def lost_server(new_trial, expected):
    trial = new_trial("server")
    with prefect_server() as (api, server):
        process = trial.start(PREFECT_API_URL=api)
        eventually(lambda: list(trial.store.glob("work/questions/*")))
        os.killpg(server.pid, signal.SIGKILL)
        started = time.monotonic()
    assert (trial.result(process), trial.repeated_requests) == (expected, 0)
    return f"finished {time.monotonic() - started:.0f} s after the server died"


def four_at_once(new_trial, expected):
    trial, built = new_trial("four"), Counter()
    for process in [trial.start() for _ in range(4)]:
        assert trial.result(process) == expected
        built.update(name for name, stage in trial.stages.items() if stage["status"] == "built")
    assert (built, trial.repeated_requests) == (Counter(expected.keys()), 0)
    assert [path.name for path in trial.store.glob("runs/*/*")] == ["1.json"]
    return "each stage was built once"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, endpoint_server() as endpoint:
        os.environ["PREFECT_HOME"] = f"{scratch}/prefect"
        small_multi30k(Path(sys.argv[1]), Path(scratch, "corpus"))

        def new(name):
            return Trial(Path(scratch, "corpus"), endpoint, Path(scratch, name))

        undisturbed = new("undisturbed").result()
        for mishap in (four_at_once, full_disk, lost_server, kills):
            if mishap.__name__ in sys.argv[2:] or not sys.argv[2:]:
                print(
                    f"{mishap.__name__}: {mishap(new, undisturbed)}. Every file equals the undisturbed run's.",
                    flush=True,
                )
