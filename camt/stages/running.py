"""Running stages side by side, each as soon as those that it needs are done."""

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import Literal, Protocol

from camt.errors import PassingFault
from camt.progress import Progress, Spread, silent
from camt.schemas.manifest import Record, Run
from camt.schemas.recipe import Recipe
from camt.schemas.results import Findings, Scores
from camt.stages.changes import describe_changes
from camt.stages.pipeline import PIPELINE
from camt.stages.planning import plan
from camt.stages.stage import Job, Stage
from camt.stages.starting import pinned
from camt.storage.files import read_json
from camt.storage.runs import record_run
from camt.storage.store import Artifact, Store

# Told (stage, activity, done, total). It travels in the context, since a flow's parameters must be plain data.
LISTENER: ContextVar[Callable[[str, str, int, int], None] | None] = ContextVar("listener", default=None)


def progress_of(name: str) -> Progress:
    """For work outside any stage."""
    return partial(listener, name) if (listener := LISTENER.get()) else silent


class Outcome(Record):
    status: Literal["built", "reused", "skipped"]
    path: Path | None = None
    seconds: float = 0.0
    facts: Mapping[str, int | float] = {}


class Summary(Record):
    run: str
    stages: dict[str, Outcome]
    scores: Scores | None
    findings: list[str] = []  # the grave ones


class Pending(Protocol):
    def result(self) -> Outcome: ...


class Stopped(Exception):
    """Raised inside a stage when the run has been interrupted, or another stage has failed."""


class Runner:
    def __init__(
        self,
        recipe: Recipe,
        store: Store,
        stages: Sequence[Stage],
        record: bool = True,
        api_key: str = "",
        spread: Spread | None = None,
    ) -> None:
        """Without `record`, the run makes no version."""
        self.recipe, self.store, self._record = pinned(recipe, store), store, record
        self.artifacts: dict[str, Artifact] = {}
        self._all_stages = stages
        self._stages = {stage.name: stage for stage in stages if stage.wanted(recipe)}
        self._failures: list[BaseException] = []
        self._listener, self._api_key, self._spread = LISTENER.get(), api_key, spread

    def run(self, submit: Callable[[str, list[Pending]], Pending]) -> Summary:
        """`submit` arranges for `build(name)` to be called in a thread, once the pending stages are done."""
        pending: dict[str, Pending] = {}
        with self.store.in_use(self.job("store").progress):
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

    def reuse(self, progress: Progress) -> Summary | None:
        """None unless the store has every artifact."""
        with self.store.in_use(progress) if self.store.root.is_dir() else nullcontext():
            steps = plan(self.recipe, self.store, self._all_stages, progress)
            if any(step.action not in ("reuse", "skip") for step in steps.values()):
                return None
            self.artifacts = {name: step.artifact for name, step in steps.items() if step.artifact}
            return self._conclude({name: _outcome(found, False, 0.0) for name, found in self.artifacts.items()})

    def job(self, name: str, watcher: Progress = silent) -> Job:
        """For the stage of that name; under any other name, with every artifact so far."""

        def progress(activity: str, done: int, total: int) -> None:
            if self._failures:
                raise Stopped
            watcher(activity, done, total)
            if self._listener:
                self._listener(name, activity, done, total)

        needs = self._stages[name].needs if name in self._stages else self._stages
        upstream = {need: self.artifacts[need] for need in needs if need in self.artifacts}
        return Job(self.recipe, self.store, upstream, progress, self._api_key, self._spread)

    def build(self, name: str, watcher: Progress = silent, may_retry: bool = False) -> Outcome:
        """A failure stops the other stages, unless it is a passing fault and the caller will try again."""
        stage, started, job = self._stages[name], time.perf_counter(), self.job(name, watcher)
        try:
            job.progress("starting", 0, 1)
            artifact, built = self.store.build(stage.identity(job), lambda work: stage.make(job, work), job.progress)
        except BaseException as error:
            if not (may_retry and isinstance(error, PassingFault)):
                self._failures.append(error)
            raise
        self.artifacts[name] = artifact
        job.progress("built" if built else "reused", 1, 1)
        return _outcome(artifact, built, time.perf_counter() - started)

    @property
    def keys(self) -> dict[str, str]:
        return {name: self.artifacts[name].manifest.key for name in self._stages}

    def record(self) -> Run:
        def changes_since(earlier: Run) -> str | None:
            return describe_changes(self.store, earlier.artifacts, self.keys)

        return record_run(self.store, self.recipe.name, self.recipe.model_dump(mode="json"), self.keys, changes_since)

    def _conclude(self, outcomes: dict[str, Outcome]) -> Summary:
        scores, audit = self.artifacts.get("scores"), self.artifacts.get("audit")
        return Summary(
            run=self.record().label if self._record else self.recipe.name,
            stages={stage.name: outcomes.get(stage.name, Outcome(status="skipped")) for stage in PIPELINE},
            scores=read_json(scores.path / "scores.json", Scores) if scores else None,
            findings=[*map(str, read_json(audit.path / "findings.json", Findings).grave)] if audit else [],
        )


def _outcome(artifact: Artifact, built: bool, seconds: float) -> Outcome:
    status: Literal["built", "reused"] = "built" if built else "reused"
    return Outcome(status=status, path=artifact.path, seconds=round(seconds, 2), facts=artifact.manifest.facts)
