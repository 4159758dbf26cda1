import csv
import json
from pathlib import Path
from statistics import fmean, stdev

import pytest

from camt.errors import UserError
from camt.schemas.study import load_study, study_names
from tests.support.corpora import lines_of, small_overrides
from tests.support.running import as_options, camt, tables_of

STUDY = """
base: multi30k-cpu
seeds: [1, 2]
set: {training.max_epochs: 25, corpus.missing_images: drop}
baseline: text_only
arms:
  full: {}
  text_only: {objective.mmt: 0, objective.ctr: 0, objective.vqa: 0, objective.aug: 0}
"""


def test_a_study_shares_its_dataset_ends_in_one_table_and_repeats_nothing(copy, tmp_path, endpoint, page, monkeypatch):
    monkeypatch.setenv("CAMT_STORE", str(tmp_path / "store"))
    (tmp_path / "mine.yaml").write_text(STUDY)
    overrides = small_overrides(tmp_path / "corpus", endpoint.url)
    del overrides["corpus.missing_images"], overrides["training.max_epochs"]
    arguments = ["study", tmp_path / "mine.yaml", *as_options(overrides)]
    result = json.loads(camt(*arguments, "--json", check=True).stdout)
    runs = {seed: json.loads(camt("show", f"mine.full.{seed}", "--json").stdout) for seed in (1, 2)}
    assert (endpoint.requests, runs[2]["recipe"]["evaluation"]["baseline"]) == ([], "mine.text_only.2@1")
    chrf = [run["scores"]["test2016"]["conditions"]["right"]["chrf"]["value"] for run in runs.values()]
    with Path(result["path"], "table.csv").open() as file:
        full, text_only = csv.DictReader(file)
    assert [float(full[f"chrf {part}"]) for part in ("mean", "deviation")] == pytest.approx(
        [fmean(chrf), stdev(chrf)], abs=1e-4
    )
    assert (full["rows"], text_only["rows"], text_only["p"], bool(full["p"])) == ("5", "5", "", True)
    losses = [run["stages"]["model"]["facts"]["validation loss"] for run in runs.values()]
    assert float(full["validation loss"]) == pytest.approx(fmean(losses), abs=1e-3)
    assert r"text\_only" in Path(result["path"], "table.tex").read_text()
    page.goto(Path(result["path"], "table.html").as_uri())
    assert f"{fmean(chrf):.2f} ± {stdev(chrf):.2f}" in page.inner_text("table")
    again = camt(*arguments)
    assert (again.stdout.split(",")[0], "built" in again.stderr) == ("study-mine@1", False)
    camt("gc", "--keep", 1, "--yes", check=True)
    assert camt("path", "study-mine@1", "study").stdout.strip() == result["path"]


def test_every_built_in_study_loads_and_an_arm_keeps_its_own_settings():
    assert {len(load_study(name).trials()) for name in study_names()} == {6, 9, 12, 15, 18}
    study = load_study("encoders", {"seeds": [7], "features.encoder": "clip", "vit:features.grid": 1}, base="demo")
    features = [trial.recipe.features for trial in study.trials()]
    assert [(found.encoder, found.grid) for found in features] == [("mae", 2), ("clip", 2), ("vit", 1), ("blip", 2)]
    for overrides, message in (
        ({"absent:model.layers": 1}, "no arm absent"),
        ({"blip:model.layers": 0}, "model.layers"),
    ):
        with pytest.raises(UserError, match=message):
            load_study("encoders", overrides)


@pytest.mark.parametrize(
    ("corrupt", "kept", "moved"), [("questions", "answer", "question"), ("answers", "question", "answer")]
)
def test_wrong_pairs_are_other_rows_and_held_out_pairs_are_not_trained_on(built, copy, corrupt, kept, moved):
    import pyarrow.parquet as pq

    plain, wrong = (
        copy({"questions.held_out": 0.3, "questions.corrupt": kind}, until="tokens").stages["tokens"].path
        for kind in (None, corrupt)
    )
    before, after = (pq.read_table(folder / "train.parquet").to_pydict() for folder in (plain, wrong))
    assert (before[kept], sorted(before[moved])) == (after[kept], sorted(after[moved]))
    assert before[moved] != after[moved]
    held_out = pq.read_metadata(plain / "held-out-pairs.parquet").num_rows
    assert 0 < held_out == len(tables_of(built[1])[0]) - sum(map(bool, before["answer"]))


def test_anyones_output_gets_the_pipelines_scores_and_test(built, tmp_path):
    folder, summary = built
    options = ["--store", folder / "store", *as_options(small_overrides(folder / "corpus", "http://127.0.0.1:9"))]
    own = summary.stages["translations"].path / "test2016.right.tok"
    result = camt("score", "multi30k-cpu", own, "--tokenised", "--against", summary.run, "--json", *options)
    result, expected = json.loads(result.stdout), summary.scores.splits["test2016"].conditions["right"]
    assert result["scores"]["all"] == {name: score.model_dump() for name, score in expected.items()}
    assert result["against"]["all"] == {"rows": 8, "gain": 0, "p": 1}
    for lines, message in ((lines_of(own)[1:], "has 7 lines"), (["ein hund ."] * 8, "Add --tokenised")):
        (tmp_path / "other").write_text("\n".join(lines))
        assert message in camt("score", "multi30k-cpu", tmp_path / "other", *options).stderr
