"""The artifact store: the one mechanism that makes every stage idempotent and resumable."""

import fcntl
import json
import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import ValidationError

from camt.errors import UserError
from camt.progress import Progress, silent
from camt.schemas.manifest import FORMAT, Contents, Identity, Manifest
from camt.storage.files import digest, file_digest, read_json, sync, whole, write_json

PACKAGES = (
    "camt", "nltk", "open-clip-torch", "pillow", "pyarrow", "sacrebleu", "sacremoses", "sentence-transformers",
    "subword-nmt", "torch", "transformers",
)  # fmt: skip


@dataclass(frozen=True)
class Artifact:
    path: Path
    manifest: Manifest

    def part(self, name: str) -> str:
        """The content digest of a named part or of a file."""
        return self.manifest.parts.get(name) or self.manifest.files[name]


@dataclass(frozen=True)
class Work:
    """Where a stage is made."""

    output: Path  # starts empty, and becomes the artifact
    units: Path  # survives a crash, and goes once the artifact is published


def key_of(identity: Identity) -> str:
    return digest(identity.model_dump(mode="json"))


class Store:
    def __init__(self, root: Path | str | None = None) -> None:
        self.root = Path(root or os.environ.get("CAMT_STORE") or "camt-store").expanduser().resolve()
        self._marker = self.root / "store.json"
        try:
            found = int(json.loads(self._marker.read_bytes())["format"]) if self._marker.is_file() else FORMAT
        except (ValueError, KeyError, TypeError):
            raise UserError(f'{self._marker} is damaged. Restore it: it holds {{"format": {FORMAT}}}.') from None
        if found > FORMAT:
            raise UserError(f"The store {self.root} has format {found}; this camt reads {FORMAT}. Upgrade camt.")

    def open(self, stage: str, key: str) -> Artifact | None:
        path = self.path(stage, key)
        manifest = path / "manifest.json"
        try:
            return Artifact(path, read_json(manifest, Manifest)) if manifest.is_file() else None
        except ValidationError:
            raise UserError(f"{manifest} is damaged. Run `camt verify`, and then this again.") from None

    def find(self, identity: Identity) -> Artifact | None:
        return self.open(identity.stage, key_of(identity))

    def build(
        self, identity: Identity, make: Callable[[Work], Contents], progress: Progress = silent
    ) -> tuple[Artifact, bool]:
        """The artifact, and whether it had to be made."""
        if found := self.find(identity):
            return found, False
        key = key_of(identity)
        path = self.path(identity.stage, key)
        with self.lock(f"{identity.stage}-{path.name}", progress):
            if found := self.find(identity):
                return found, False
            folder = self.root / "work" / identity.stage / path.name
            work = Work(folder / "output", folder / "units")
            shutil.rmtree(work.output, ignore_errors=True)
            work.output.mkdir(parents=True)
            work.units.mkdir(exist_ok=True)
            started = time.perf_counter() - _earlier_seconds(folder / "seconds", work.units)
            contents = make(work)
            manifest = Manifest(
                **dict(identity),
                **dict(contents),
                key=key,
                files=_seal(work.output),
                packages=_package_versions(),
                created=datetime.now(UTC),
                seconds=round(time.perf_counter() - started, 3),
            )
            write_json(work.output / "manifest.json", manifest)
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.rmtree(path, ignore_errors=True)  # what is left of an artifact that lost its manifest
            work.output.rename(path)
            sync(path.parent)
            shutil.rmtree(folder, ignore_errors=True)
        return Artifact(path, manifest), True

    @contextmanager
    def lock(self, name: str, progress: Progress = silent) -> Iterator[None]:
        """Held against other threads and processes. The OS releases it if its holder dies."""
        self.create()
        lock = FileLock(self.root / "locks" / name)
        while not lock.is_locked:
            with suppress(Timeout):
                lock.acquire(timeout=0.5)
                break
            progress("waiting for the same work elsewhere", 0, 1)
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def in_use(self, progress: Progress = silent, alone: bool = False) -> Iterator[None]:
        """Any number of runs may hold this together. Whatever deletes holds it alone."""
        self.create()
        (self.root / "locks").mkdir(exist_ok=True)
        with (self.root / "locks" / "in-use").open("a+") as file:
            while True:
                with suppress(BlockingIOError):
                    fcntl.flock(file, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | fcntl.LOCK_NB)
                    break
                progress("waiting for runs to end" if alone else "waiting for the store to be tidied", 0, 1)
                time.sleep(0.2)
            yield

    @property
    def busy(self) -> bool:
        (self.root / "locks").mkdir(exist_ok=True)
        with (self.root / "locks" / "in-use").open("a+") as file, suppress(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return False
        return True

    def create(self) -> None:
        if self._marker.is_file():
            return
        try:
            (self.root / "locks").mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UserError(f"Cannot make a store at {self.root}: {error.strerror}. Give another --store.") from None
        with FileLock(self.root / "locks" / "store"), whole(self._marker) as temporary:
            temporary.write_text(json.dumps({"format": FORMAT}))

    def path(self, stage: str, key: str) -> Path:
        return self.root / "artifacts" / stage / key[:20]


@cache
def _package_versions() -> dict[str, str]:
    return {package: version(package) for package in PACKAGES}


def _earlier_seconds(clock: Path, units: Path) -> float:
    """What earlier attempts took, each up to the last unit that it kept. Starts the clock for this attempt.

    A killed attempt cannot record its own end, so that is read from the files' times.
    """
    seconds = 0.0
    if clock.is_file():
        times = [path.stat().st_mtime for path in (clock, *units.iterdir())]
        seconds = float(clock.read_text()) + max(times) - times[0]
    with whole(clock) as temporary:
        temporary.write_text(str(seconds))
    return seconds


def _seal(folder: Path) -> dict[str, str]:
    """Syncs the folder's files, makes them read-only and returns their digests."""
    digests = {}
    for path in sorted(folder.rglob("*")):
        sync(path)
        if path.is_file():
            path.chmod(0o444)
            digests[path.relative_to(folder).as_posix()] = file_digest(path)
    return digests
