"""The flows against a real Prefect server and worker."""

import json
import os
import shutil
import subprocess
import sys
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest
from playwright.sync_api import expect

from camt.questions.verdicts import Verdict, Verdicts, pair_key, review_sample
from camt.stages.questions import tries_of
from camt.storage.runs import artifact_of, find_run, list_runs
from camt.storage.store import Store
from tests.support.corpora import real_split, small_overrides
from tests.support.endpoint import about_the_caption, caption_of, error, serving
from tests.support.running import BIN, as_options, camt
from tests.support.servers import call, eventually, free_port, prefect_server, read, running, start, state_of


@pytest.fixture(scope="module")
def api():
    with prefect_server() as (url, _):
        yield url


@pytest.fixture
def overrides(api, copy, tmp_path, endpoint, monkeypatch):
    monkeypatch.setenv("PREFECT_API_URL", api)
    monkeypatch.setenv("CAMT_STORE", str(tmp_path / "store"))
    monkeypatch.setenv("PATH", f"{BIN}{os.pathsep}{os.environ['PATH']}")
    return small_overrides(tmp_path / "corpus", endpoint.url)


def python(code):
    subprocess.run([sys.executable, "-c", code], check=True)


def test_with_a_server_the_command_runs_a_flow_whose_tasks_show_reuse(api, overrides):
    result = camt("run", "multi30k-cpu", "--json", *as_options(overrides | {"decoding.beam": 1}), check=True)
    stages = json.loads(result.stdout)["stages"]
    expected = {
        name: {"built": "Completed", "reused": "Cached"}[stage["status"]]
        for name, stage in stages.items()
        if stage["path"]
    }
    flow_run = read(api, "flow_runs", sort="START_TIME_DESC")[0]
    assert (flow_run["name"], flow_run["state_name"], expected["model"]) == ("multi30k-cpu", "Completed", "Cached")
    of_the_run = {"flow_runs": {"id": {"any_": [flow_run["id"]]}}}
    eventually(lambda: {task["name"]: task["state_name"] for task in read(api, "task_runs", **of_the_run)} == expected)
    shown = {item["key"] for item in read(api, "artifacts", **of_the_run)}
    assert shown >= {"audit", "question-funnel", "question-scores", "curves", "scores", "stages"}
    assert [automation["actions"][0]["state"] for automation in read(api, "automations")] == ["CRASHED"]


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


def test_on_a_worker_a_schedule_computes_only_new_rows_and_the_dashboard_shows_it(
    api, overrides, data, tmp_path, endpoint, page, monkeypatch
):
    store, given = Store(tmp_path / "store"), {"recipe": "multi30k-cpu", "overrides": overrides}
    shutil.copy(Path(__file__).parents[2] / "prefect.yaml", tmp_path)
    for arguments in (["work-pool", "create", "camt", "--type", "process"], ["deploy", "--all"]):
        subprocess.run([BIN / "prefect", "--no-prompt", *arguments], cwd=tmp_path, check=True, timeout=300)
    deployments = {item["name"]: item for item in read(api, "deployments")}
    (nightly,) = deployments["dataset"]["schedules"]
    assert (set(deployments), nightly["active"]) == ({"pipeline", "dataset", "training", "evaluation", "study"}, False)

    real_split(data, tmp_path / "corpus", "train", 24, 76)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-very-secret")
    monkeypatch.setenv("PREFECT_WORKER_QUERY_SECONDS", "1")
    with running(BIN / "prefect", "worker", "start", "--pool", "camt", cwd=tmp_path):
        refused = start(api, "dataset", **given, store="relative"), start(api, "evaluation", **given)
        assert "absolute path" in state_of(api, refused[0], "FAILED")
        assert "Run training first" in state_of(api, refused[1], "FAILED")
        state_of(api, first := start(api, "pipeline", **given), "COMPLETED")

        real_split(data, tmp_path / "corpus", "train", 25, 76)
        shards, asked = set(store.root.glob("features/*/*")), len(endpoint.requests)
        schedule = f"deployments/{deployments['dataset']['id']}/schedules/{nightly['id']}"
        parameters = given | {"train": "from production"}
        camt("alias", "multi30k-cpu@2", "production", check=True)
        call(api, schedule, "PATCH", active=True, schedule={"interval": 15}, parameters=parameters)

        def two_fired():
            runs = read(api, "flow_runs", flow_runs={"state": {"type": {"any_": ["COMPLETED"]}}}, sort="START_TIME_ASC")
            return (fired := [run for run in runs if run["auto_scheduled"]])[1:] and fired

        changed, unchanged, *_ = eventually(two_fired)
        call(api, schedule, "PATCH", active=False)

    assert changed["end_time"] <= unchanged["start_time"]
    assert len({caption_of(body) for body in endpoint.requests[asked:]}) == 1
    (shard,) = set(store.root.glob("features/*/*")) - shards
    assert shard.stat().st_size < 2 * 5 * 768 * 2  # one picture
    *_, dataset, trained = list_runs(store)
    assert (dataset.label, dataset.changes) == ("multi30k-cpu@3", "rows added 1; pictures added 1")
    assert (trained.label, trained.recipe["training"]["start_from"]) == ("multi30k-cpu@4", "multi30k-cpu@2")
    said = [item["description"] for item in read(api, "artifacts") if item["key"] in ("dataset", "promotion")]
    assert "Nothing changed since multi30k-cpu@3." in said
    assert len([text for text in said if "multi30k-cpu@production: on 6 validation rows" in text]) == 1
    written = [*Path(os.environ["PREFECT_HOME"]).glob("prefect.db*"), *store.root.rglob("*.*")]
    assert endpoint.authorization == "Bearer sk-very-secret"
    assert not any(b"very-secret" in path.read_bytes() for path in written if path.is_file())

    page.goto(f"{api.removesuffix('/api')}/runs/flow-run/{first}?tab=Task+Runs")
    for text in ("multi30k-cpu", "translations", "Cached"):
        expect(page.get_by_text(text, exact=True).locator("visible=true").first).to_be_visible(timeout=30_000)
    page.get_by_role("tab", name="Artifacts").click()
    for text in ("question-funnel", "curves", "scores"):
        expect(page.get_by_text(text, exact=True).locator("visible=true").first).to_be_visible(timeout=30_000)


def test_a_served_run_retries_only_passing_faults_notifies_and_waits_for_review(api, overrides, endpoint, tmp_path):
    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            notified.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
            self.send_response(204)
            self.end_headers()

    notified, store = [], Store(tmp_path / "store")
    overrides |= {"questions.model": "another", "questions.api_key_secret": "key", "questions.wait_for_review": True}
    overrides |= {"questions.min_sbert": "null", "questions.min_clip": "null", "corpus.path": "corpus"}
    command = [BIN / "camt", "serve", "multi30k-cpu", *as_options(overrides)]
    with serving(Hook) as hook, running(*command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as served:
        python(f"""
from prefect.blocks.notifications import CustomWebhookNotificationBlock as Hook
from prefect.blocks.system import Secret
Hook(name="hook", url="{hook.url}", json_data={{"text": "{{{{subject}}}}: {{{{body}}}}"}}).save("hook")
Secret(value="sk-from-a-block").save("key")""")
        assert served.stdout.readline().startswith(f"Dashboard: {api.removesuffix('/api')}")

        endpoint.respond = lambda body: error(429, "No credit", "insufficient_quota")
        state_of(api, start(api, "dataset", notify="custom-webhook/hook"), "FAILED")
        assert "multi30k-cpu Failed" in eventually(lambda: notified)[0]
        assert ("quota is used up" in notified[0], len(endpoint.requests)) == (True, 1)
        assert endpoint.authorization == "Bearer sk-from-a-block"

        too_long = error(429, "Daily limit", "rate_limit_exceeded", **{"Retry-After": "9000"})
        endpoint.respond = lambda body: too_long if len(endpoint.requests) == 2 else about_the_caption(body)
        state_of(api, waiting := start(api, "dataset"), "PAUSED")
        pair = review_sample(tries_of(artifact_of(store, find_run(store, "multi30k-cpu@latest"), "questions")))[0]
        Verdicts(store).save(Verdict(pair=pair_key(pair), source=pair[0], picture_hash=pair[1], verdict="reject"))
        call(api, f"flow_runs/{waiting}/resume")
        state_of(api, waiting, "COMPLETED")
    assert caption_of(endpoint.requests[-1]) == pair.source
