"""What happens when a run fails or dies."""

from datetime import timedelta
from typing import Any

from prefect import get_client
from prefect.blocks.core import Block
from prefect.client.schemas.objects import FlowRun, State, StateType
from prefect.events.actions import ChangeFlowRunState
from prefect.events.schemas.automations import AutomationCore, EventTrigger, Posture

from camt.errors import UserError
from camt.flows import HEARTBEAT_SECONDS, TAG

AUTOMATION = "camt: a run with no heartbeat has crashed"


def watch_for_crashes() -> None:
    """A killed process cannot report its own end, so the server is told to notice. Only tagged runs are watched."""
    trigger = EventTrigger(
        after={"prefect.flow-run.heartbeat"},
        expect={"prefect.flow-run.*"},
        match={"prefect.resource.id": "prefect.flow-run.*"},
        match_related={"prefect.resource.role": "tag", "prefect.resource.id": f"prefect.tag.{TAG}"},
        for_each={"prefect.resource.id"},
        posture=Posture.Proactive,
        within=timedelta(seconds=3 * HEARTBEAT_SECONDS),
    )
    crash = ChangeFlowRunState(
        name="Crashed",
        force=False,
        state=StateType.CRASHED,
        message="Its process died. Retry it, or run it again, to resume.",
    )
    with get_client(sync_client=True) as client:
        if not client.read_automations_by_name(AUTOMATION):
            client.create_automation(AutomationCore(name=AUTOMATION, trigger=trigger, actions=[crash]))


def notifier(slug: str) -> Any:
    try:
        block = Block.load(slug)
    except ValueError:
        block = None
    if not hasattr(block, "notify"):
        raise UserError(
            f"notify: Prefect has no notification block {slug}. Write TYPE/NAME, as in slack-webhook/alerts."
        )
    return block


def notify(flow: object, run: FlowRun, state: State[Any]) -> None:
    if slug := run.parameters.get("notify"):
        notifier(slug).notify(state.message or "", subject=f"camt: {run.name} {state.name}", _sync=True)
