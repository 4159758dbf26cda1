import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler

import pytest

from camt.corpus import layouts
from camt.errors import UserError
from camt.schemas.results import Findings
from camt.schemas.rows import Caption, Row
from camt.stages import corpus as corpus_stage
from camt.storage.files import read_json
from camt.storage.tables import read_table
from tests.support.corpora import small_multi30k, write_split
from tests.support.endpoint import serving
from tests.support.running import built_stages, run


def findings_of(summary):
    return read_json(summary.stages["audit"].path / "findings.json", Findings)


def rows_of(summary):
    return read_table(summary.stages["corpus"].path / "rows.parquet", Row)


@pytest.fixture
def small(data, tmp_path):
    small_multi30k(data, tmp_path)
    paths = {"corpus.path": tmp_path, "corpus.images": tmp_path / "photos", "audit.pictures": False}
    return lambda changes, until="audit": run(paths | changes, tmp_path / "store", until=until)


def test_multi30k_is_read_whole_with_its_photos(data, tmp_path):
    paths = {"corpus.path": data / "multi30k", "corpus.images": data / "photos/multi30k"}
    summary = run(paths | {"corpus.missing_images": "text", "audit.pictures": False}, tmp_path, until="audit")
    findings = findings_of(summary)
    assert findings.rows == {"train": 28_998, "val": 1014, "test2016": 1000, "test2017": 1000, "mscoco": 461}
    assert [finding.lines for finding in findings.findings if finding.set_aside] == [[16510, 16664]]
    assert summary.stages["corpus"].facts["with a picture"] == 6993 + 242 + 243 + 20


def test_czech_has_the_splits_that_are_present(data, tmp_path):
    summary = run({"corpus.path": data / "multi30k", "corpus.target": "cs"}, tmp_path, "multi30k-transformer", "audit")
    assert list(findings_of(summary).rows) == ["train", "val", "test2016"]


def test_3ams_leaked_test_pairs_and_its_run_of_wrong_pictures_are_found(data, tmp_path):
    paths = {"corpus.path": data / "3am", "corpus.images": data / "photos/3am", "corpus.missing_images": "text"}
    summary = run(paths, tmp_path, "3am", "audit")
    assert [finding.lines for finding in findings_of(summary).findings if finding.set_aside] == [[2343, 2357, 2589]]
    assert summary.stages["audit"].facts["test rows also in train"] == 95
    assert summary.stages["corpus"].facts["with a picture"] == 1030 + 42 + 57
    (wrong,) = [finding for finding in findings_of(summary).findings if finding.check == "wrong pictures"]
    assert (wrong.split, wrong.where, wrong.outcome) == ("train", "11523 to 12768", "used as text")
    assert not {caption.line for caption in read_table(summary.stages["audit"].path / "captions.parquet", Caption)} & {
        *wrong.lines
    }
    assert str(wrong) in summary.findings


def test_missing_pictures_stop_the_run_with_counts_and_examples(small, tmp_path):
    message = r"46 of 78 rows have no picture .*\(train 40, val 3, test2016 3\): 1000092795.jpg \(train line 1\)"
    with pytest.raises(UserError, match=message):
        small({}, until=None)
    assert not (tmp_path / "store/artifacts").exists()


@pytest.mark.parametrize(("choice", "rows"), [("drop", 32), ("text", 78)])
def test_missing_pictures_can_be_dropped_or_used_as_text(small, choice, rows):
    assert len(rows_of(small({"corpus.missing_images": choice}))) == rows


def test_files_of_unequal_length_stop_the_run(small, tmp_path):
    write_split(tmp_path, "val", de=["nur eine Zeile"])
    with pytest.raises(UserError, match=r"val.en has 6; .*val.de has 1; .*val.txt has 6"):
        small({"corpus.missing_images": "text"})


def test_pictures_are_found_in_sub_folders_and_in_another_case(small, tmp_path):
    before = rows_of(small({"corpus.missing_images": "drop"}))
    (tmp_path / "photos/more").mkdir()
    (tmp_path / "photos" / before[0].picture).rename(tmp_path / "photos/more" / before[0].picture.upper())
    assert built_stages(small({"corpus.missing_images": "drop"})) == set()


def test_a_picture_replaced_under_its_name_is_noticed(small, tmp_path):
    first, second = rows_of(small({"corpus.missing_images": "drop"}))[:2]
    shutil.copy2(tmp_path / "photos" / second.picture, tmp_path / "photos" / first.picture)
    assert rows_of(small({"corpus.missing_images": "drop"}))[0].picture_hash == second.picture_hash


def test_ready_made_pairs_of_another_length_are_refused(small, data):
    with pytest.raises(UserError, match="has 29,000 pairs, but the corpus has 64 training rows"):
        small({"corpus.missing_images": "text", "questions.path": data / "multi30k-vqa"}, until="questions")


def download_3am(folder, store):
    with serving(partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        changes = {"corpus.name": "3am", "corpus.target": "zh", "corpus.mirror": server.url}
        return run(changes, store, "multi30k-transformer", "corpus")


def test_a_download_is_checked_and_goes_on_after_a_bad_file(data, tmp_path):
    served = shutil.copytree(data / "3am", tmp_path / "served/data", copy_function=shutil.copyfile)
    (served / "train.zh").write_text("changed")
    with pytest.raises(UserError, match=r"train\.zh does not have its pinned checksum"):
        download_3am(served.parent, tmp_path / "store")
    assert not list((tmp_path / "store").rglob("train.zh"))
    shutil.copyfile(data / "3am/train.zh", served / "train.zh")
    (served / "train.en").write_text("fetched already, so never asked for again")
    assert len(rows_of(download_3am(served.parent, tmp_path / "store"))) == 25_931


def test_a_download_that_fails_names_the_address(tmp_path):
    with pytest.raises(UserError, match=r"Cannot download http://127\.0\.0\.1.*404"):
        download_3am(tmp_path, tmp_path / "store")


def test_downloaded_multi30k_is_the_same_corpus_as_a_folder(data, tmp_path, monkeypatch):
    def those_in_the_copy(corpus):
        return {name: checksum for name, checksum in layouts.published_checksums(corpus).items() if "2018" not in name}

    monkeypatch.setattr(corpus_stage, "published_checksums", those_in_the_copy)
    with serving(partial(SimpleHTTPRequestHandler, directory=data / "multi30k")) as server:
        assert built_stages(run({"corpus.mirror": server.url}, tmp_path, "multi30k-transformer", "corpus")) == {
            "corpus"
        }
    assert built_stages(run({"corpus.path": data / "multi30k"}, tmp_path, "multi30k-transformer", "corpus")) == set()
