"""Serving prefect.yaml's deployments from this process, with a loopback server unless one is configured."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pkgutil import resolve_name
from typing import Any

import yaml
from prefect import get_client, serve
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.objects import ConcurrencyLimitConfig
from prefect.client.schemas.schedules import CronSchedule
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectNotFound
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings
from prefect.types.entrypoint import EntrypointType

from camt.errors import UserError
from camt.flows import HEARTBEAT
from camt.flows.deployments import deployment_file
from camt.flows.launch import require_server, server_answers
from camt.storage.store import Store

POLL_SECONDS = 2


def serve_deployments(
    recipe: str, overrides: dict[str, Any], store: Store, port: int, announce: Callable[[str, str], None]
) -> None:
    """`announce` is told the addresses of the dashboard and the API."""
    os.environ.update(HEARTBEAT)
    with _server(port):
        entries = yaml.safe_load(deployment_file(recipe, store.root))["deployments"]
        deployments = [_deployment(entry, overrides) for entry in entries]
        for deployment in deployments:
            deployment.apply()
        settings = get_current_settings()
        announce(settings.ui_url or str(settings.api.url).removesuffix("/api"), str(settings.api.url))
        # Pausing on the way out would switch off the user's schedule.
        serve(*deployments, pause_on_shutdown=False, print_starting_message=False, query_seconds=POLL_SECONDS)


def _deployment(entry: dict[str, Any], overrides: dict[str, Any]) -> RunnerDeployment:
    flow = resolve_name(entry["entrypoint"])
    schedules = [
        DeploymentScheduleCreate(slug=plan["slug"], schedule=CronSchedule(cron=plan["cron"]), active=plan["active"])
        for plan in entry.get("schedules", [])
    ]
    parameters = entry["parameters"] | {"overrides": overrides}
    # What the user has set on the dashboard outlives a restart.
    with suppress(ObjectNotFound), get_client(sync_client=True) as client:
        earlier = client.read_deployment_by_name(f"{flow.name}/{entry['name']}")
        fields = {"slug", "schedule", "active", "parameters"}
        schedules = [DeploymentScheduleCreate(**plan.model_dump(include=fields)) for plan in earlier.schedules]
        if all(earlier.parameters.get(key) == parameters.get(key) for key in ("recipe", "base", "store")):
            parameters = earlier.parameters | {"overrides": (earlier.parameters.get("overrides") or {}) | overrides}
    return RunnerDeployment.from_flow(
        flow,
        entry["name"],
        schedules=schedules,
        parameters=parameters,
        tags=entry["tags"],
        concurrency_limit=ConcurrencyLimitConfig(**entry["concurrency_limit"]),
        entrypoint_type=EntrypointType.MODULE_PATH,
    )


@contextmanager
def _server(port: int) -> Iterator[None]:
    if get_current_settings().api.url:
        require_server()
        yield
        return
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise UserError(
            f"Port {port} cannot be used ({error.strerror}). Give another --port, or set PREFECT_API_URL."
        ) from None
    origin = f"http://127.0.0.1:{port}"
    os.environ["PREFECT_API_URL"] = f"{origin}/api"
    # By default any web page that the user opens could start runs.
    environment = os.environ | {"PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": f"{origin},http://localhost:{port}"}
    command = [sys.executable, "-m", "prefect", "server", "start", "--host", "127.0.0.1", "--port", str(port)]
    # In a session of its own, so that after Ctrl-C it is still there to hear how the runs ended.
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, start_new_session=True) as server:
        try:
            with temporary_settings({PREFECT_API_URL: f"{origin}/api"}):
                while not server_answers():
                    if server.poll() is not None:
                        raise UserError("The Prefect server did not start. `prefect server start` says why.")
                    time.sleep(0.3)
                yield
        finally:
            server.terminate()
