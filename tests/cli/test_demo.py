import json
from pathlib import Path

from tests.support.corpora import TEXT_ONLY
from tests.support.running import camt, run


def test_in_the_demo_the_picture_decides_the_translation(tmp_path):
    result = json.loads(camt("run", "demo", "--json", cwd=tmp_path, check=True).stdout)
    assert {stage["status"] for stage in result["stages"].values()} == {"built", "skipped"}
    senses = {condition: scores["senses"] for condition, scores in result["conditions"]["test"].items()}
    assert senses["right"] >= 90
    assert 35 <= senses["shuffled"] <= 65
    assert senses["none"] == 50
    assert (result["verdict"]["helped"], result["findings"]) == (True, [])
    assert result["stages"]["analysis"]["facts"]["retrieval at 1, %"] > 100 / 12  # chance
    assert result["stages"]["audit"]["facts"]["test rows also in train"] == 0

    pictures = Path(result["stages"]["corpus"]["path"], "pictures")
    for drawn, word in (("animal-bat", "fledermaus"), ("baseball-bat", "schläger")):
        picture = min(pictures.glob(f"test-*-{drawn}.jpg"))
        assert word in camt("translate", "demo@latest", "a bat on the grass", "--image", picture, cwd=tmp_path).stdout


def test_the_demo_runs_as_text_alone(tmp_path):
    summary = run(TEXT_ONLY | {"corpus.demo_rows": 96, "training.max_steps": 5}, tmp_path, "demo")
    assert list(summary.scores.splits["test"].conditions) == ["none"]
    assert summary.scores.verdict.text.startswith("The picture did not help")
