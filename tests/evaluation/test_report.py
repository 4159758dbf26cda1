import re

from tests.support.corpora import lines_of, write_split


def test_the_report_holds_the_scores_needs_no_other_file_and_keeps_text_as_text(copy, tmp_path):
    attack = '<script>alert(1)</script><img src="//x">'
    sources = lines_of(tmp_path / "corpus/data/task1/raw/test_2016_flickr.en")
    write_split(tmp_path / "corpus", "test_2016_flickr", en=[f"{attack} {source}" for source in sources])
    summary = copy()
    page = (summary.stages["report"].path / "report.html").read_text()
    assert "&lt;script&gt;alert(1)" in page
    assert "<script" not in page
    assert set(re.findall(r'(?:src|href)="(\w*.)', page)) == {"data:"}
    for scores in summary.scores.splits["test2016"].conditions.values():
        assert f"{scores['chrf'].value:.2f}" in page
