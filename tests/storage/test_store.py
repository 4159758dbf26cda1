import json
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from camt.errors import UserError
from camt.schemas.manifest import Contents, Identity
from camt.storage import items
from camt.storage.runs import find_run, record_run
from camt.storage.store import Store, key_of

IDENTITY = Identity(stage="words", version=1, settings={"a": 1, "b": [2]}, inputs={"text": "abc"})


def test_a_key_is_the_sha256_of_canonical_json():
    # printf '{"inputs":{"text":"abc"},"settings":{"a":1,"b":[2]},"stage":"words","version":1}' | sha256sum
    assert key_of(IDENTITY) == "64579066526d247fd3be937ea57156df9eea3a202a877c1ef08245dbcdf79e62"


def test_builders_of_one_key_wait_for_the_first_and_reuse_it(tmp_path):
    def make(work):
        time.sleep(0.7)
        (work.output / "words.txt").write_text("one")
        return Contents()

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: Store(tmp_path).build(IDENTITY, make), range(4)))
    assert sorted(built for _, built in results) == [False, False, False, True]
    assert {(artifact.path / "words.txt").read_text() for artifact, _ in results} == {"one"}


def test_a_failure_publishes_nothing_and_keeps_its_units_but_not_its_output(tmp_path):
    store = Store(tmp_path)

    def fail(work):
        (work.units / "shard").write_text("kept")
        (work.output / "half").write_text("lost")
        raise OSError

    def finish(work):
        (work.output / "whole").write_text((work.units / "shard").read_text())
        return Contents()

    with pytest.raises(OSError):
        store.build(IDENTITY, fail)
    assert store.find(IDENTITY) is None
    assert list(store.build(IDENTITY, finish)[0].manifest.files) == ["whole"]


def test_the_time_taken_includes_earlier_attempts_up_to_their_last_unit(tmp_path):
    store = Store(tmp_path)

    def fail_after(seconds):
        def make(work):
            for path in work.units.parent.rglob("*"):  # as if it had started an hour ago
                os.utime(path, (then := time.time() - 3600, then))
            if seconds:
                (work.units / "checkpoint").touch()
                os.utime(work.units / "checkpoint", (then, then + seconds))
            raise OSError

        with pytest.raises(OSError):
            store.build(IDENTITY, make)

    for seconds in (600, 0, 300):
        fail_after(seconds)
    assert store.build(IDENTITY, lambda _: Contents())[0].manifest.seconds == pytest.approx(900, abs=5)


def test_a_store_of_a_newer_format_is_refused(tmp_path):
    (tmp_path / "store.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(UserError, match="has format 2"):
        Store(tmp_path)


def test_a_file_is_hashed_again_only_when_it_changes(tmp_path, monkeypatch):
    store, path = Store(tmp_path / "store"), tmp_path / "file"
    path.write_text("abc")
    assert items.file_hashes(store, {"file": path})["file"].startswith("ba7816bf")
    monkeypatch.setattr(items, "file_digest", lambda _: "read again")
    assert items.file_hashes(store, {"file": path})["file"].startswith("ba7816bf")
    path.write_text("abcd")
    assert items.file_hashes(store, {"file": path}) == {"file": "read again"}


def test_versions_count_changes_and_a_partial_run_hides_no_model(tmp_path):
    store = Store(tmp_path)
    runs = [{"corpus": "a", "model": "m"}, {"corpus": "a", "model": "m"}, {"corpus": "a"}, {"corpus": "b"}]
    assert [record_run(store, "demo", {}, artifacts).number for artifacts in runs] == [1, 1, 1, 2]
    assert find_run(store, "demo@latest").number == 2
    assert find_run(store, "demo@latest", "model").number == 1
    for label, message in (("demo@2", "has no stage model"), ("demo@3", "No demo@3"), ("../x@1", "does not name")):
        with pytest.raises(UserError, match=message):
            find_run(store, label, "model")
