import json
import subprocess

import pytest

from camt.stages.running import LISTENER
from camt.storage.garbage import find_garbage
from camt.storage.runs import list_runs, record_run
from camt.storage.store import Store
from tests.support.corpora import lines_of, write_split
from tests.support.running import built_stages, camt


@pytest.fixture
def store(copy, tmp_path, monkeypatch):
    monkeypatch.setenv("CAMT_STORE", str(tmp_path / "store"))
    return tmp_path / "store"


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.chmod(0o644)
    path.write_bytes(data)


def test_verify_finds_damage_and_the_next_run_rebuilds_just_that(built, copy, store, endpoint):
    (weights,), (manifest,) = (
        store.glob("artifacts/model/*/weights.*"),
        store.glob("artifacts/subwords/*/manifest.json"),
    )
    flip_a_byte(weights)
    flip_a_byte(min(store.glob("features/*/*")))
    manifest.write_text("{")
    assert "camt verify" in camt("show", "multi30k-cpu@1").stderr
    result = camt("verify")
    assert result.returncode == 1
    assert all(cause in result.stdout for cause in ("weights.safetensors has changed", "checksum", "its manifest"))
    assert "features of" not in camt("gc", stdin=subprocess.DEVNULL).stdout
    assert (built_stages(copy()), endpoint.requests) == ({"subwords", "features", "model"}, [])
    assert weights.read_bytes() == (built[1].stages["model"].path / weights.name).read_bytes()
    assert camt("verify").returncode == 0


def test_gc_lists_first_and_keeps_replies_aliases_and_what_kept_versions_need(copy, store, endpoint):
    for beam in (3, 4):
        copy({"decoding.beam": beam})
    camt("alias", "multi30k-cpu@1", "production", check=True)
    (store / "work/model/unfinished").mkdir(parents=True)
    before = set(store.rglob("*"))
    assert "version multi30k-cpu@2" in camt("gc", "--keep", 1, stdin=subprocess.DEVNULL).stdout
    assert set(store.rglob("*")) == before
    camt("gc", "--keep", 1, "--yes", check=True)
    versions = {label: found["aliases"] for label, found in json.loads(camt("ls", "--json").stdout).items()}
    assert versions == {"multi30k-cpu@1": ["production"], "multi30k-cpu@3": []}
    assert (len(list(store.glob("artifacts/translations/*"))), list(store.glob("work/*/*"))) == (2, [])
    assert built_stages(copy({"decoding.beam": 4})) == built_stages(copy()) == set()
    assert (copy({"questions.max_failed": 1}, until="questions").run, endpoint.requests) == ("multi30k-cpu@5", [])


def test_gc_keeps_what_the_runs_of_a_kept_study_started_from(tmp_path):
    store = Store(tmp_path)
    for name, recipe in (
        *[("first", {}), ("first", {}), ("first", {})],
        *[("arm", {"training": {"start_from": "first@2"}}), ("arm", {})],
        ("study-mine", {"runs": ["arm@1"]}),
    ):
        record_run(store, name, recipe, {"model": str(len(list_runs(store)))})
    assert [found.what for found in find_garbage(store, 1, False)] == ["version first@1"]


def test_gc_beside_a_run_takes_nothing_that_the_run_needs(copy, store):
    outputs = []

    def collect_while_training(stage, activity, done, total):
        if activity == "training" and done == 2:
            outputs.append(camt("gc", "--yes").stdout)
            raise KeyboardInterrupt

    token = LISTENER.set(collect_while_training)
    with pytest.raises(KeyboardInterrupt):
        copy({"subwords.merges": 100})
    LISTENER.reset(token)
    assert ("nothing to delete" in outputs[0], len(list(store.glob("work/model/*/units/checkpoint.*")))) == (True, 1)
    assert "tokens" not in built_stages(copy({"subwords.merges": 100}))


def test_diff_and_show_tell_what_changed_and_what_came_from_where(copy, store, tmp_path):
    german = lines_of(tmp_path / "corpus/data/task1/raw/test_2016_flickr.de")
    write_split(tmp_path / "corpus", "test_2016_flickr", de=["Ein anderer Satz.", *german[1:]])
    copy({"decoding.beam": 1})
    found = json.loads(camt("diff", "multi30k-cpu@1", "multi30k-cpu@latest", "--json").stdout)
    assert (found["settings"]["decoding.beam"], found["data"]) == ([2, 1], "rows changed 1")
    assert ("model" in found["stages"], len(set(found["scores"]["test2016 chrf"]))) == (False, 2)
    assert "decoding.beam" in camt("diff", "multi30k-cpu@1", "multi30k-cpu@2").stdout
    lineage = json.loads(camt("show", "multi30k-cpu@2", "--json").stdout)["lineage"]
    assert lineage["model"] == {"first in": "multi30k-cpu@1", "made from": "tokens, subwords, features"}
