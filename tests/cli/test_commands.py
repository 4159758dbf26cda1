import json
import subprocess
import sys

import pytest

from camt import Translator
from camt.errors import UserError
from camt.schemas.rows import Row
from camt.storage.tables import read_table
from tests.support.corpora import lines_of, small_overrides
from tests.support.running import as_options, camt


@pytest.fixture
def there(built, monkeypatch):
    """The built recipe's arguments, with its store as the default."""
    monkeypatch.setenv("CAMT_STORE", str(built[0] / "store"))
    return ["multi30k-cpu", *as_options(small_overrides(built[0] / "corpus", "http://127.0.0.1:9"))]


def imported_by(code):
    listing = f"import atexit, sys; atexit.register(lambda: print(*sys.modules)); {code}"
    result = subprocess.run([sys.executable, "-c", listing], capture_output=True, text=True, check=True)
    return {name.partition(".")[0] for name in result.stdout.splitlines()[-1].split()}


def test_run_prints_one_json_object(built, there):
    result = json.loads(camt("run", *there, "--json").stdout)
    assert result["run"] == "multi30k-cpu@1"
    assert {stage["status"] for stage in result["stages"].values()} == {"reused", "skipped"}
    assert result["stages"]["model"]["path"] == str(built[1].stages["model"].path)
    assert result["scores"]["test2016"]["chrf"] == built[1].scores.splits["test2016"].conditions["right"]["chrf"].value


def test_the_summary_names_stages_scores_and_the_report(built, there):
    output = camt("run", *there).stdout
    assert all(word in output for word in [*built[1].stages, "reused", "shuffled", "METEOR", "report.html"])


def test_plan_says_what_would_run_and_why(there):
    plan = json.loads(camt("plan", *there, "--set", "decoding.beam=7", "--json").stdout)
    assert plan["stages"]["translations"] == {"action": "build", "reason": "beam: 2 → 7"}
    assert (plan["stages"]["model"]["action"], plan["stages"]["scores"]["action"]) == ("reuse", "depends")
    assert "gets 0 first tries" in camt("plan", *there, "--set", "questions.min_clip=0.25").stdout


def test_ls_show_and_path_find_the_version(built, there):
    assert "multi30k-cpu@1" in camt("ls").stdout
    assert "missing_images: text" in camt("show", "multi30k-cpu@latest").stdout
    assert (
        json.loads(camt("show", "multi30k-cpu@1", "--json").stdout)["stages"]["subwords"]["settings"]["merges"] == 200
    )
    assert camt("path", "multi30k-cpu@1", "model").stdout == f"{built[1].stages['model'].path}\n"


def test_commands_with_nothing_to_build_import_neither_torch_nor_prefect(there):
    for arguments in (["--help"], ["ls"], ["plan", *there], ["run", *there]):
        modules = imported_by(f"sys.argv[1:] = {arguments!r}; from camt.cli.app import main; main()")
        assert not modules & {"torch", "prefect"}


def test_models_and_training_need_only_torch_numpy_pyarrow_and_pydantic():
    allowed = imported_by("import torch, numpy, pyarrow, camt.schemas.results") | sys.stdlib_module_names
    imported = imported_by("import camt.training.loop, camt.models.search, camt.models.loading")
    assert {name for name in imported - allowed if not name.startswith("_cython")} == set()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "nonesuch"], "No recipe nonesuch"),
        (["run", "multi30k"], "--set corpus.images"),
        (["run", "demo", "--until", "lunch"], "There is no stage lunch"),
        (["show", "demo@1"], "No demo@1"),
        (["translate", "demo@1", "--input", "absent.txt"], "Cannot read absent.txt"),
    ],
)
def test_a_mistake_exits_2_with_one_line(tmp_path, arguments, message):
    result = camt(*arguments, cwd=tmp_path)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr


def test_translate_gives_a_line_for_a_line_as_the_pipeline_did(built, there, tmp_path):
    sources = lines_of(built[0] / "corpus/data/task1/raw/test_2016_flickr.en")
    (tmp_path / "in").write_text("\n".join(["", *sources]))
    camt("translate", "multi30k-cpu@latest", "--input", tmp_path / "in", "--output", tmp_path / "out", check=True)
    assert lines_of(tmp_path / "out") == ["", *lines_of(built[1].stages["translations"].path / "test2016.none.txt")]
    assert camt("translate", "multi30k-cpu@1", "--input", tmp_path / "in", "--output", tmp_path / "in").returncode == 2


def test_the_translator_takes_a_picture_or_none_for_each_row_as_the_pipeline_did(built, there):
    rows = [row for row in read_table(built[1].stages["audit"].path / "rows.parquet", Row) if row.split == "test2016"]
    images = [row.picture_hash and built[0] / "corpus/photos" / row.picture for row in rows]
    translator = Translator.load("multi30k-cpu@latest")
    expected = lines_of(built[1].stages["translations"].path / "test2016.right.txt")
    assert translator.translate([row.source for row in rows], images=images) == expected
    for texts, images, message in (
        ("one string", None, "a list of texts"),
        (["a", "b"], [None], "2 texts, but 1 images"),
        (["a" * 2001], None, "over 2,000 characters"),
        (["a"], ["absent.jpg"], "absent.jpg does not exist"),
    ):
        with pytest.raises(UserError, match=message):
            translator.translate(texts, images)
