import json

import pyarrow.parquet as pq

from tests.support.running import camt, tables_of


def test_pairs_are_exported_in_three_forms_and_the_vqa_files_read_back(built, copy, tmp_path):
    for arguments in (["pairs.jsonl"], ["pairs.parquet"], ["vqa", "--format", "vqa"]):
        camt("export", "multi30k-cpu@latest", *arguments, "--store", "store", cwd=tmp_path, check=True)
    rows = [json.loads(line) for line in (tmp_path / "pairs.jsonl").read_text().splitlines()]
    assert rows == pq.read_table(tmp_path / "pairs.parquet").to_pylist()
    expected = {(pair.source, pair.question, pair.answer) for pair in tables_of(built[1])[0]}
    assert {(row["caption"], row["question"], row["answer"]) for row in rows} == expected
    read_back = tables_of(copy({"questions.path": tmp_path / "vqa"}, until="questions"))[0]
    assert {(pair.source, pair.question, pair.answer) for pair in read_back} == expected
    again = camt("export", "multi30k-cpu@latest", "pairs.jsonl", "--store", "store", cwd=tmp_path)
    assert (again.returncode, "exists already" in again.stderr) == (2, True)
