"""python -m tests.soak.stopping DATA: Cancel, Ctrl-C, a kill and Retry, under `camt serve` with its own server."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from tests.support.corpora import SMALL_MODEL, small_multi30k
from tests.support.running import BIN, as_options, camt
from tests.support.servers import call, eventually, free_port, read, running, start, state_of


def trainer(store):
    """The process that is training, once it has taken some steps."""

    def holder():
        for link in Path("/proc").glob("[0-9]*/fd/*"):
            with suppress(OSError):
                if str(link.readlink()).startswith(f"{store}/locks/model-"):
                    return int(link.parts[2])

    pid = eventually(holder)
    time.sleep(8)
    return pid


def soak(folder, api, options):
    store, took = folder / "store", {}

    def checkpoints():
        return len(list(store.glob("work/model/*/units/checkpoint.safetensors")))

    def timed(name, wait):
        started = time.monotonic()
        wait()
        took[name] = round(time.monotonic() - started, 1)

    run = start(api, "training")
    pid = trainer(store)
    call(api, f"flow_runs/{run}/set_state", state={"type": "CANCELLING"})
    timed("Cancel", lambda: eventually(lambda: not Path(f"/proc/{pid}").exists()))
    state_of(api, run, "CANCELLED")
    assert checkpoints() == 1

    os.environ["PREFECT_API_URL"] = api
    for seed, (name, sign) in enumerate({"Ctrl-C": signal.SIGINT, "a kill": signal.SIGKILL}.items(), 2):
        with running(BIN / "camt", "run", *options, "--set", f"training.seed={seed}") as process:
            os.kill(trainer(store), sign)
            timed(name, process.wait)
    assert checkpoints() == 2
    killed, since = read(api, "flow_runs", sort="START_TIME_DESC")[0]["id"], time.monotonic()

    run = start(api, "training")
    os.kill(trainer(store), signal.SIGKILL)
    timed("a killed deployment to Crashed", lambda: state_of(api, run, "CRASHED"))
    call(api, f"flow_runs/{run}/set_state", state={"type": "SCHEDULED", "name": "AwaitingRetry"})
    state_of(api, run, "COMPLETED", 600)
    finished = time.monotonic()
    state_of(api, killed, "CRASHED")
    took["a killed command to Crashed, at most"] = round(time.monotonic() - since)
    time.sleep(max(0, finished + 130 - time.monotonic()))  # the watch on heartbeats must leave a finished run alone
    state_of(api, run, "COMPLETED")
    assert camt("path", "multi30k-transformer", "model", "--store", store).returncode == 0
    print(f"seconds: {took}")


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job's children would ignore it
    with tempfile.TemporaryDirectory() as scratch:
        os.environ |= {"PREFECT_HOME": f"{scratch}/prefect", "OMP_NUM_THREADS": "1"}
        small_multi30k(Path(sys.argv[1]), Path(scratch))
        settings = SMALL_MODEL | {"corpus.path": scratch, "training.checkpoint_seconds": 3600}
        settings |= {"training.max_epochs": 700, "training.patience": "null"}
        recipe, port = ["multi30k-transformer", "--store", f"{scratch}/store", *as_options(settings)], free_port()
        with running(BIN / "camt", "serve", *recipe, "--port", str(port), stdout=subprocess.PIPE, text=True) as served:
            try:
                print(served.stdout.readline(), end="")
                soak(Path(scratch).resolve(), f"http://127.0.0.1:{port}/api", recipe)
            finally:
                served.send_signal(signal.SIGINT)
                served.wait(60)
