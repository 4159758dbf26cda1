"""The flows against a real Prefect server and worker."""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from urllib.request import Request, urlopen

import pytest

from tests.support.corpora import real_split, small_overrides
from tests.support.running import BIN, as_options, camt


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture(scope="module")
def api():
    port = free_port()
    url = f"http://127.0.0.1:{port}/api"
    command = [BIN / "prefect", "server", "start", "--host", "127.0.0.1", "--port", str(port)]
    server = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        eventually(lambda: urlopen(f"{url}/health").status == 200)
        yield url
    finally:
        server.terminate()
        server.wait()


def eventually(condition):
    for _ in range(240):
        with suppress(OSError):
            if result := condition():
                return result
        time.sleep(0.5)
    pytest.fail("waited two minutes")


def read(api, kind, **filters):
    request = Request(f"{api}/{kind}/filter", json.dumps(filters).encode(), {"Content-Type": "application/json"})
    return json.load(urlopen(request))


@pytest.fixture
def overrides(api, copy, tmp_path, endpoint, monkeypatch):
    monkeypatch.setenv("PREFECT_API_URL", api)
    monkeypatch.setenv("CAMT_STORE", str(tmp_path / "store"))
    monkeypatch.setenv("PATH", f"{BIN}{os.pathsep}{os.environ['PATH']}")
    return small_overrides(tmp_path / "corpus", endpoint.url)


def test_with_a_server_the_command_runs_a_flow_whose_tasks_show_reuse(api, overrides):
    result = camt("run", "multi30k-cpu", "--json", *as_options(overrides | {"decoding.beam": 1}), check=True)
    stages = json.loads(result.stdout)["stages"]
    expected = {name: {"built": "Completed", "reused": "Cached"}[stage["status"]] for name, stage in stages.items()}
    flow_run = read(api, "flow_runs", sort="START_TIME_DESC")[0]
    assert (flow_run["name"], flow_run["state_name"], expected["model"]) == ("multi30k-cpu", "Completed", "Cached")
    of_the_run = {"flow_runs": {"id": {"any_": [flow_run["id"]]}}}
    eventually(lambda: {task["name"]: task["state_name"] for task in read(api, "task_runs", **of_the_run)} == expected)
    assert "Scores of multi30k-cpu@2" in {item["description"] for item in read(api, "artifacts", **of_the_run)}


def test_a_mistake_inside_a_flow_fails_it_with_the_cause_and_no_traceback(api, overrides):
    result = camt("run", "multi30k-cpu", *as_options(overrides | {"corpus.missing_images": "error"}))
    assert result.returncode == 2
    assert "46 of 78 rows have no picture" in result.stderr
    assert "Traceback" not in result.stderr
    assert "46 of 78 rows have no picture" in read(api, "flow_runs", sort="START_TIME_DESC")[0]["state"]["message"]


def test_a_server_that_does_not_answer_is_named(overrides, monkeypatch):
    monkeypatch.setenv("PREFECT_API_URL", f"http://127.0.0.1:{free_port()}/api")
    result = camt("run", "multi30k-cpu", *as_options(overrides | {"decoding.beam": 1}))
    assert (result.returncode, "PREFECT_API_URL" in result.stderr) == (2, True)


def test_the_deployments_of_prefect_yaml_run_on_a_worker(api, overrides, data, tmp_path):
    def prefect(*arguments):
        subprocess.run([BIN / "prefect", "--no-prompt", *arguments], cwd=tmp_path, check=True, timeout=300)

    def outcome(name, changes, **parameters):
        parameters |= {"recipe": "multi30k-cpu", "overrides": overrides | changes}
        prefect("deployment", "run", f"camt-{name}/{name}", "--params", json.dumps(parameters))
        prefect("worker", "start", "--pool", "camt", "--run-once")
        state = read(api, "flow_runs", sort="START_TIME_DESC")[0]["state"]
        return f"{state['name']}: {state['message']}"

    shutil.copy(Path(__file__).parents[2] / "prefect.yaml", tmp_path)
    prefect("work-pool", "create", "camt", "--type", "process")
    prefect("deploy", "--all")
    assert {item["name"] for item in read(api, "deployments")} == {"pipeline", "dataset", "training", "evaluation"}
    assert "absolute path" in outcome("dataset", {}, store="relative")
    assert "Run training first" in outcome("evaluation", {"training.seed": 2})
    assert outcome("training", {"training.seed": 2}).startswith("Completed")
    real_split(data, tmp_path / "corpus", "test_2017_flickr", 0, 2)
    assert outcome("evaluation", {"training.seed": 2}).startswith("Completed")
    assert list(json.loads(camt("show", "multi30k-cpu@latest", "--json").stdout)["scores"]) == ["test2016", "test2017"]
