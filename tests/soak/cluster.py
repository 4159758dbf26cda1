"""python -m tests.soak.cluster DATA: a study on two Ray nodes, one of them killed, against the same in one process.

Ray asks cloud metadata addresses when it starts, so each node gets a network namespace with no route out. That takes
root and iproute2, and CLIP must be downloaded already.
"""

import json
import os
import secrets
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from tests.support.corpora import SMALL_MODEL, real_split
from tests.support.running import BIN, as_options, camt
from tests.support.servers import eventually, prefect_server, running

NODES = {"camt-head": "10.77.0.1", "camt-node": "10.77.0.2"}
STUDY = "base: multi30k-cpu\nseeds: [1, 2]\narms: {plain: {}, aug: {objective.aug: 0.1}}"


def arguments(folder, store):
    settings = SMALL_MODEL | {"corpus.path": folder, "corpus.images": folder / "photos", "training.max_epochs": 8}
    settings |= {"audit.pictures": False, "training.checkpoint_seconds": 1}
    return ["study", folder / "two.yaml", "--json", "--store", folder / store, *as_options(settings)]


def contents(store):
    manifests = (json.loads(path.read_text()) for path in store.glob("artifacts/*/*/manifest.json"))
    shards = {path.name: path.read_bytes() for path in store.glob("features/*/[!.]*")}
    return {manifest["key"]: manifest["files"] for manifest in manifests}, shards


def processes_in(namespace):
    return [int(pid) for pid in subprocess.check_output(["ip", "netns", "pids", namespace]).split()]


def kill_all_in(namespace):
    for pid in processes_in(namespace):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def training_in(namespace):
    """Whether a process there holds the lock of a model."""
    with suppress(OSError):
        files = [path.readlink().name for pid in processes_in(namespace) for path in Path(f"/proc/{pid}/fd").iterdir()]
        return any(name.startswith("model-") for name in files)


def on_the_head(folder):
    """Runs inside the head's namespace."""
    head, quiet = NODES["camt-head"], {"stdout": subprocess.DEVNULL}
    ray = [BIN / "ray", "start", "--block", "--num-cpus=1", "--object-store-memory=100000000", "--disable-usage-stats"]
    with ExitStack() as stack:
        os.environ["PREFECT_API_URL"], _ = stack.enter_context(prefect_server(head))
        options = ["--head", f"--node-ip-address={head}", "--include-dashboard=false", f"--temp-dir={folder}/ray"]
        stack.enter_context(running(*ray, *options, **quiet))
        options = [f"--address={head}:6379", f"--node-ip-address={NODES['camt-node']}"]
        node = stack.enter_context(running("ip", "netns", "exec", "camt-node", *ray, *options, stdout=subprocess.PIPE))
        assert any(b"runtime started" in line for line in node.stdout)
        study = stack.enter_context(
            running(BIN / "camt", *arguments(folder, "cluster"), "--ray", f"{head}:6379", **quiet)
        )
        eventually(lambda: study.poll() is not None or training_in("camt-node"), 600)
        assert study.poll() is None
        kill_all_in("camt-node")
        print("killed the second node while it was training", flush=True)
        assert study.wait() == 0


def soak(data, folder):
    for stem, rows in (("train", 280), ("val", 4), ("test_2016_flickr", 6)):
        real_split(data, folder, stem, rows, 0)
    (folder / "two.yaml").write_text(STUDY)
    # Rounding depends on the number of threads, and Ray gives a task one.
    os.environ |= {"OMP_NUM_THREADS": "1", "PREFECT_HOME": f"{folder}/prefect"}
    os.environ |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    commands = [f"netns add {name}" for name in NODES] + [
        "link add link0 netns camt-head type veth peer link0 netns camt-node"
    ]
    for name, address in NODES.items():
        commands += [
            f"-n {name} {part}" for part in (f"addr add {address}/24 dev link0", "link set link0 up", "link set lo up")
        ]
    try:
        for command in commands:
            subprocess.run(["ip", *command.split()], check=True)
        inside = ["ip", "netns", "exec", "camt-head", sys.executable, "-m", __spec__.name, "--head", folder]
        subprocess.run(inside, env=os.environ | {"HF_HUB_OFFLINE": "1"}, check=True)
    finally:
        for name in NODES:
            kill_all_in(name)
            subprocess.run(["ip", "netns", "delete", name], check=True)
    camt(*arguments(folder, "alone"), check=True)
    artifacts, shards = contents(folder / "cluster")
    assert (artifacts, shards) == contents(folder / "alone")
    print(f"{len(artifacts)} artifacts and {len(shards)} shards are the same as one process's")


if __name__ == "__main__":
    if sys.argv[1] == "--head":
        on_the_head(Path(sys.argv[2]))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            soak(Path(sys.argv[1]), Path(scratch))
