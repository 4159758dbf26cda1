"""Running stages side by side, each as soon as those that it needs are done."""

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Literal, Protocol

from camt.schemas.manifest import Record
from camt.schemas.recipe import Recipe
from camt.schemas.results import Scores
from camt.stages.pipeline import PIPELINE
from camt.stages.stage import Job, Stage
from camt.storage.files import read_json
from camt.storage.runs import record_run
from camt.storage.store import Artifact, Store

# Told (stage, activity, done, total). It travels in the context, since a flow's parameters must be plain data.
LISTENER: ContextVar[Callable[[str, str, int, int], None] | None] = ContextVar("listener", default=None)


class Outcome(Record):
    status: Literal["built", "reused", "skipped"]
    path: Path | None = None
    seconds: float = 0.0
    facts: Mapping[str, int | float] = {}


class Summary(Record):
    run: str
    stages: dict[str, Outcome]
    scores: Scores | None


class Pending(Protocol):
    def result(self) -> Outcome: ...


class Stopped(Exception):
    """Raised inside a stage when the run has been interrupted, or another stage has failed."""


class Runner:
    def __init__(self, recipe: Recipe, store: Store, stages: Sequence[Stage], record: bool = True) -> None:
        """Without `record`, the run makes no version."""
        self.recipe, self._store, self._record = recipe, store, record
        self._stages = {stage.name: stage for stage in stages if stage.wanted(recipe)}
        self._artifacts: dict[str, Artifact] = {}
        self._failures: list[BaseException] = []
        self._listener = LISTENER.get()

    def run(self, submit: Callable[[str, list[Pending]], Pending]) -> Summary:
        """`submit` arranges for `build(name)` to be called in a thread, once the pending stages are done."""
        pending: dict[str, Pending] = {}
        try:
            for name, stage in self._stages.items():
                pending[name] = submit(name, [pending[need] for need in stage.needs if need in pending])
            outcomes = {name: future.result() for name, future in pending.items()}
        except BaseException as error:
            self._failures.append(error)
            for future in pending.values():
                with suppress(Exception):
                    future.result()
            raise self._failures[0] from self._failures[0].__cause__
        return self._conclude(outcomes)

    def run_in_threads(self) -> Summary:
        def build_after(name: str, needs: list[Pending]) -> Outcome:
            for need in needs:
                need.result()
            return self.build(name)

        with ThreadPoolExecutor(len(PIPELINE)) as pool:
            return self.run(lambda name, needs: pool.submit(build_after, name, needs))

    def reuse(self, artifacts: dict[str, Artifact]) -> Summary:
        """For a run whose plan found every artifact."""
        self._artifacts = artifacts
        return self._conclude({name: _outcome(artifact, False, 0.0) for name, artifact in artifacts.items()})

    def job(self, name: str) -> Job:
        """For the stage of that name; under any other name, with every artifact so far."""

        def progress(activity: str, done: int, total: int) -> None:
            if self._failures:
                raise Stopped
            if self._listener:
                self._listener(name, activity, done, total)

        needs = self._stages[name].needs if name in self._stages else self._artifacts
        upstream = {need: self._artifacts[need] for need in needs if need in self._stages}
        return Job(self.recipe, self._store, upstream, progress)

    def build(self, name: str) -> Outcome:
        stage, started, job = self._stages[name], time.perf_counter(), self.job(name)
        try:
            job.progress("starting", 0, 1)
            artifact, built = self._store.build(stage.identity(job), lambda work: stage.make(job, work), job.progress)
        except BaseException as error:
            self._failures.append(error)
            raise
        self._artifacts[name] = artifact
        job.progress("built" if built else "reused", 1, 1)
        return _outcome(artifact, built, time.perf_counter() - started)

    def _conclude(self, outcomes: dict[str, Outcome]) -> Summary:
        keys = {name: self._artifacts[name].manifest.key for name in self._stages}
        scores = self._artifacts.get("scores")
        return Summary(
            run=record_run(self._store, self.recipe, keys).label if self._record else self.recipe.name,
            stages={stage.name: outcomes.get(stage.name, Outcome(status="skipped")) for stage in PIPELINE},
            scores=read_json(scores.path / "scores.json", Scores) if scores else None,
        )


def _outcome(artifact: Artifact, built: bool, seconds: float) -> Outcome:
    status: Literal["built", "reused"] = "built" if built else "reused"
    return Outcome(status=status, path=artifact.path, seconds=round(seconds, 2), facts=artifact.manifest.facts)
