"""Stores written by earlier releases open whole. A fixture is never rewritten: a new format gets a new one.

format-1.tar.xz is the demo with 16 training rows and a model of width 8, from commit 8857545.
"""

import json
import tarfile
from pathlib import Path

import pytest

from camt import Translator
from camt.stages.versions import job_of
from camt.storage.runs import find_run
from camt.storage.store import Store
from tests.support.running import camt


@pytest.fixture
def store(tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).parent / "fixtures/format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.setenv("CAMT_STORE", str(tmp_path / "store"))
    return Store()


def test_a_store_of_format_1_is_listed_shown_verified_and_exported(store, tmp_path):
    assert "test 3.4" in camt("ls").stdout
    shown = json.loads(camt("show", "demo@1", "--json").stdout)
    assert (len(shown["stages"]), shown["scores"]["test"]["rows"]) == (10, 4)
    assert (camt("verify").returncode, camt("gc").stdout) == (0, "There is nothing to delete.\n")
    assert "Wrote 16 pairs" in camt("export", "demo@1", tmp_path / "pairs.jsonl").stdout
    assert "0 new verdicts" in camt("review", "demo@1", "--apply").stdout


def test_its_model_translates_as_it_did(store, monkeypatch):
    from camt.stages.audit import usable_rows

    # The fixture's translations are from a search that stops as soon as `beam` hypotheses have ended.
    monkeypatch.setattr("camt.models.search._Best.score_of", lambda *_: float("inf"))
    job = job_of(store, find_run(store, "demo@1"))
    rows = usable_rows(job)["test"]
    images = [job.upstream["corpus"].path / "pictures" / row.picture for row in rows]
    translations = Translator.load("demo@1").translate([row.source for row in rows], images)
    assert translations == (job.upstream["translations"].path / "test.right.txt").read_text().splitlines()
