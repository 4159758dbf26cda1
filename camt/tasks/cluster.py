"""Sharing work over a Ray cluster whose machines all see the store, through prefect-ray."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import copy_context
from importlib.util import find_spec
from typing import Any

from prefect import task
from prefect.cache_policies import NO_CACHE

from camt.errors import UserError
from camt.progress import Progress, Spread


@task(cache_policy=NO_CACHE, persist_result=False)
def on_a_node(function: Callable[..., object], arguments: tuple[object, ...]) -> None:
    function(*arguments)


@contextmanager
def cluster_at(address: str | None) -> Iterator[Spread | None]:
    """Ray sends a dead machine's work to another, and the store lets that go on from what was finished."""
    if not address:
        yield None
        return
    if not find_spec("prefect_ray"):
        raise UserError("A Ray cluster needs camt's `ray` extra: install camt[ray] on every machine.")
    if ":" not in address:  # given `auto`, prefect-ray would start a cluster of its own
        raise UserError(f"{address} is not the address of a Ray cluster. Write HOST:PORT, as `ray start` prints it.")
    import ray
    from prefect_ray import RayTaskRunner
    from prefect_ray.context import remote_options

    with ExitStack() as stack:
        try:
            runner = stack.enter_context(RayTaskRunner(address, {"log_to_driver": False, "logging_level": "ERROR"}))
        except (ConnectionError, ray.exceptions.RayError) as error:
            raise UserError(f"Cannot join the Ray cluster at {address}: {error}") from None
        # A GPU each where there are any. With max_calls=0 a worker lives on, and keeps its loaded encoder.
        options = {"num_gpus": int("GPU" in ray.cluster_resources()), "max_calls": 0}

        def submit(what: str, number: int, function: Callable[..., object], arguments: tuple[object, ...]) -> Any:
            with remote_options(**options):
                named = on_a_node.with_options(name=what, task_run_name=f"{what} {number}")
                return runner.submit(named, {"function": function, "arguments": arguments})

        # Prefect sends the caller's context along, and a stage's holds things that cannot travel. The flow's can.
        context = copy_context()

        def spread(
            what: str, function: Callable[..., object], calls: Sequence[tuple[object, ...]], progress: Progress
        ) -> None:
            futures = [context.copy().run(submit, what, n, function, arguments) for n, arguments in enumerate(calls, 1)]
            waiting = {future.wrapped_future: future for future in futures}
            try:
                while waiting:
                    progress(f"{what}s on the cluster", len(futures) - len(waiting), len(futures))
                    for done in ray.wait(list(waiting), timeout=1)[0]:
                        waiting.pop(done).result()
            finally:
                for unfinished in waiting:
                    ray.cancel(unfinished)

        yield spread
