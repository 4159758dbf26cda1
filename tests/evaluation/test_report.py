import re

from playwright.sync_api import expect

from tests.support.corpora import lines_of, write_split


def test_the_report_opens_with_a_verdict_needs_no_other_file_and_keeps_text_as_text(copy, tmp_path, page):
    attack = '<script>alert(1)</script><img src="//x">'
    raw = tmp_path / "corpus/data/task1/raw"
    columns = {side: lines_of(raw / f"test_2016_flickr.{side}") for side in ("en", "de")}
    columns["en"] = [f"{attack} {source}" for source in columns["en"]]
    leaked = {side: [*lines[:-1], lines_of(raw / f"train.{side}")[0]] for side, lines in columns.items()}
    write_split(tmp_path / "corpus", "test_2016_flickr", **leaked)
    summary = copy()
    report = summary.stages["report"].path / "report.html"
    assert set(re.findall(r'(?:src|href)="(\w*.)', report.read_text())) == {"data:"}

    page.goto(report.as_uri())
    for text in ("on its unseen rows", "helped is not known", "Also in train: 1 of test2016 (lines 8)"):
        expect(page.locator("#verdict")).to_contain_text(text)
    result = summary.scores.splits["test2016"]
    assert result.subsets["unseen"].rows == 7
    for scores in (*result.conditions.values(), *result.subsets["unseen"].conditions.values()):
        expect(page.locator("#scores")).to_contain_text(f"{scores['chrf'].value:.2f}")
    expect(page.locator("dd", has_text=attack).first).to_be_visible()
    assert (page.locator("script").count(), page.locator("#published").count()) == (0, 0)
    assert page.evaluate("[...document.images].every(image => image.naturalWidth)")

    words = page.locator(".map").first.locator("label")
    for number in (0, 3):
        words.nth(number).click()
        assert [word.locator("img").is_visible() for word in words.all()[:4]] == [n == number for n in range(4)]
