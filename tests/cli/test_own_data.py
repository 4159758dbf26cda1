"""The README's path, from a table to an exported model."""

import csv
import json
import os
import shutil
from pathlib import Path

import pytest
import yaml
from PIL import Image

from camt.schemas.rows import Row
from camt.storage.tables import read_table
from tests.support.corpora import lines_of
from tests.support.running import camt


@pytest.fixture(scope="module")
def shop(built, tmp_path_factory):
    """Real captions and photos as a user's table, taken through init, run and export."""
    folder, task = tmp_path_factory.mktemp("shop"), built[0] / "corpus/data/task1"
    photos = shutil.copytree(built[0] / "corpus/photos", folder / "photos/spring")
    names = [name if (photos / name).exists() else "" for name in lines_of(task / "image_splits/train.txt")]
    with (folder / "products.csv").open("w", encoding="utf-8-sig", newline="") as file:
        rows = zip(lines_of(task / "raw/train.en"), lines_of(task / "raw/train.de"), map(str.upper, names), strict=True)
        csv.writer(file, delimiter=";").writerows([("English", "Deutsch", "Photo"), *rows])
    shares = ["--set", "corpus.test_share=0.3", "--set", "training.max_epochs=12"]
    camt("init", "products.csv", *shares, cwd=folder, check=True)
    summary = json.loads(camt("run", "products.yaml", "--json", cwd=folder, check=True).stdout)
    camt("export", "products@latest", "model", "--with-encoder", cwd=folder, check=True)
    return folder, {name: stage["path"] and Path(stage["path"]) for name, stage in summary["stages"].items()}


def test_init_writes_a_recipe_that_can_move_and_overwrites_nothing(shop):
    folder, _ = shop
    corpus = yaml.safe_load((folder / "products.yaml").read_text())["corpus"]
    assert (corpus["source"], corpus["target"], corpus["path"], corpus["images"]) == (
        "en",
        "de",
        "products.csv",
        "photos/spring",
    )
    parameters = yaml.safe_load((folder / "prefect.yaml").read_text())["deployments"][0]["parameters"]
    assert (parameters["recipe"], parameters["store"]) == (str(folder / "products.yaml"), str(folder / "camt-store"))
    assert "would be overwritten" in camt("init", "products.csv", cwd=folder).stderr


def test_an_export_translates_a_table_offline_as_the_pipeline_did(shop, tmp_path):
    folder, stages = shop
    rows = [row for row in read_table(stages["audit"] / "rows.parquet", Row) if row.split == "test"]
    with (tmp_path / "new.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [("picture", "en"), *((row.picture, row.source) for row in rows), (), ("", "=1+1 hat")]
        )
    arguments = [
        "translate",
        folder / "model",
        "--input",
        "new.csv",
        "--images",
        folder / "photos",
        "--output",
        "out.csv",
    ]
    camt(
        *arguments,
        cwd=tmp_path,
        env=os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)},
        check=True,
    )
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        _, *found, blank, formula = csv.reader(file)
    assert [translation for _, translation in found] == lines_of(stages["translations"] / "test.right.txt")
    assert (blank, formula[0]) == (["", ""], "'=1+1 hat")
    card = (folder / "model/README.md").read_text()
    assert all(
        text in card for text in ("a6f597a30f7b", "short side of 224", "| test | right | BLEU", "helped is not known")
    )
    assert not any(str(folder).encode() in path.read_bytes() for path in (folder / "model").glob("*.*"))


def test_output_is_cased_carries_what_it_cannot_translate_and_keeps_its_lines(shop):
    lines = "A man & a dog with 4711 X-200 @@ 👟.\n\nA man sits.\n"
    first, blank, last = camt("translate", "model", input=lines, cwd=shop[0], check=True).stdout.split("\n")[:-1]
    assert all(span in first for span in ("&", "4711", "X-200", "@@", "👟"))
    assert (blank, last[0].isupper(), " ." in last) == ("", True, False)
    ranked = json.loads(camt("translate", "model", "A man sits.", "--n-best", 3, cwd=shop[0]).stdout)
    assert (len(ranked), ranked[0]["text"], ranked[0]["score"] >= ranked[2]["score"]) == (3, last, True)


def test_every_unreadable_picture_is_listed_at_once(shop, tmp_path):
    for name in ("products.csv", "products.yaml"):
        shutil.copy(shop[0] / name, tmp_path)
    photos = shutil.copytree(shop[0] / "photos", tmp_path / "photos") / "spring"
    named = (tmp_path / "products.csv").read_text().lower()
    cut, text, huge, *_ = sorted(path for path in photos.iterdir() if path.name in named)
    cut.write_bytes(cut.read_bytes()[:3000])
    text.write_text("<html>404</html>")
    Image.new("1", (20_000, 13_000)).save(huge, "PNG")
    result = camt("run", "products.yaml", cwd=tmp_path)
    assert (result.returncode, "3 of the pictures" in result.stderr) == (2, True)
    assert all(
        cause in result.stderr for cause in (f"{cut}: image file is truncated", f"{text} is not", f"{huge} has over")
    )
