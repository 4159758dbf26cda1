import json
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

from tests.support.corpora import small_overrides
from tests.support.running import as_options, camt

KILLS = [
    ("corpus", "publishing"),
    ("audit", "encoding pictures:24"),
    ("audit", "publishing"),
    ("questions", "asking, round 1:9"),
    ("subwords", "learning merges:100"),
    ("features", "publishing"),
    ("questions", "publishing"),
    ("tokens", "publishing"),
    ("model", "training:3"),
    ("model", "training:14"),
    ("model", "publishing"),
    ("translations", "publishing"),
    ("analysis", "publishing"),
    ("scores", "scoring:0"),
    ("report", "publishing"),
]


def test_a_run_killed_in_every_stage_ends_as_an_unbroken_one_and_repeats_no_request(built, tmp_path, endpoint):
    folder, unbroken = built
    overrides = small_overrides(folder / "corpus", endpoint.url)
    overrides |= {"training.checkpoint_seconds": 0, "questions.concurrency": 1}
    arguments = ["run", "multi30k-cpu", "--store", str(tmp_path), "--json", *as_options(overrides)]
    script = Path(__file__).parents[1] / "support/killed_run.py"
    shards = {}
    for stage, point in KILLS:
        # Stages run side by side, so --until keeps one kill from landing on another's request in flight.
        until = ["--until", stage]
        result = subprocess.run([sys.executable, script, stage, point, *arguments, *until], capture_output=True)
        assert result.returncode == -signal.SIGKILL, (stage, point, result.stderr)
        assert not (tmp_path / "artifacts" / stage).exists()
        written = {path: path.stat().st_mtime_ns for path in (tmp_path / "features").rglob("*.parquet")}
        assert shards.items() <= written.items()
        shards = written

    resumed = json.loads(camt(*arguments).stdout)

    for stage, name in (("model", "weights.safetensors"), ("scores", "scores.json"), ("report", "report.html")):
        assert (
            Path(resumed["stages"][stage]["path"], name).read_bytes()
            == (unbroken.stages[stage].path / name).read_bytes()
        )
    assert len(endpoint.requests) == unbroken.stages["questions"].facts["requests"]
    assert set(Counter(map(json.dumps, endpoint.requests)).values()) == {1}
    assert len(shards) == 32 / 8
    assert not list((tmp_path / "work").glob("*/*"))
