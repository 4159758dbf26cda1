"""A real Prefect server on loopback, and its API."""

import json
import os
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from tests.support.running import BIN


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(condition, seconds=180):
    for _ in range(2 * seconds):
        with suppress(OSError):
            if result := condition():
                return result
        time.sleep(0.5)
    raise TimeoutError(f"waited {seconds} seconds")


@contextmanager
def running(*command, **options):
    """The process ends with the block, and so do its children."""
    with subprocess.Popen(command, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def prefect_server(host="127.0.0.1"):
    port = free_port()
    url = f"http://{host}:{port}/api"
    environment = os.environ | {
        "PREFECT_API_URL": url,
        "PREFECT_SERVER_SERVICES_SCHEDULER_RECENT_DEPLOYMENTS_LOOP_SECONDS": "2",
    }
    command = [BIN / "prefect", "server", "start", "--host", host, "--port", str(port)]
    with running(*command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        eventually(lambda: urlopen(f"{url}/health").status == 200)
        yield url, server


def call(api, path, method="POST", /, **body):
    request = Request(f"{api}/{path}", json.dumps(body).encode(), {"Content-Type": "application/json"}, method=method)
    for tries_left in reversed(range(20)):
        try:
            return json.loads(urlopen(request).read() or "null")
        except HTTPError as error:  # the server answers 503 while its SQLite file is locked
            if error.code != 503 or not tries_left:
                raise
            time.sleep(0.5)


def read(api, kind, **filters):
    return call(api, f"{kind}/filter", **filters)


def start(api, name, /, **parameters):
    deployment = call(api, f"deployments/name/camt-{name}/{name}", "GET")
    return call(api, f"deployments/{deployment['id']}/create_flow_run", parameters=parameters)["id"]


def state_of(api, run, expected, seconds=180):
    """Waits for the run to reach that state, or to end in another. Returns the state's message."""

    def reached():
        state = call(api, f"flow_runs/{run}", "GET")["state"]
        return state["type"] in (expected, "COMPLETED", "FAILED", "CRASHED", "CANCELLED") and state

    state = eventually(reached, seconds)
    assert state["type"] == expected, state
    return state["message"]
