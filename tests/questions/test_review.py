import json
import subprocess

import pytest
from playwright.sync_api import expect

from camt.questions.verdicts import Verdict, acceptance, overrule, pair_key, review_sample
from camt.schemas.rows import Pair
from tests.support.endpoint import about_the_caption, caption_of, completion, message_of
from tests.support.running import BIN, built_stages, camt, tables_of

MARKUP = "<img src=x onerror=alert(1)></textarea>"


def test_the_sample_is_a_fifth_and_stays_put_as_the_corpus_grows():
    pairs = [Pair(f"caption {n}", "picture", 1) for n in range(3000)]
    assert len(review_sample(pairs)) == pytest.approx(600, abs=60)
    assert set(review_sample(pairs[:1000])) == set(review_sample(pairs)) & set(pairs[:1000])


def test_the_interval_is_wilsons():
    assert acceptance(["accept"] * 81 + ["reject"] * 182) == (263, 30.8, 25.5, 36.6)  # Newcombe 1998, table II


def test_a_verdict_is_for_one_exact_pair_and_an_edit_can_be_taken_back():
    pair = Pair("A dog.", "picture", 1, "Noun", "Who?", "A dog", reason="low CLIP")

    def on(judged, verdict, **texts):
        return {pair_key(judged): Verdict(pair=pair_key(judged), source="", picture_hash="", verdict=verdict, **texts)}

    assert overrule(pair, on(pair, "accept"))[-1].reason is None
    assert overrule(pair, on(pair._replace(answer="Dog"), "accept")) == [pair]
    there = on(pair, "edit", question="What?", answer="A dog")
    back = on(pair._replace(question="What?"), "edit", question="Who?", answer="A dog")
    assert [(found.question, found.reason) for found in overrule(pair, there | back)][-1] == ("Who?", None)


def test_verdicts_given_in_a_browser_count_once_applied_and_outlive_rebuilds(ask, endpoint, page, tmp_path):
    def with_markup(body):
        reply = json.loads(about_the_caption(body)[1]["choices"][0]["message"]["content"])
        return completion(json.dumps(reply | {"answer": MARKUP}))

    endpoint.respond = with_markup
    before = ask(rounds=1)
    kept, rejected, edited, *_ = review_sample(tables_of(before)[0])
    command = [BIN / "camt", "review", before.run, "--no-browser", "--store", tmp_path / "store"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[-1]
            assert page.request.post(f"{url.rsplit('/', 2)[0]}/pairs", data="{}").status == 404
            page.goto(url)
            expect(page.locator("#answer")).to_have_value(MARKUP)
            expect(page.locator("#picture")).not_to_have_js_property("naturalWidth", 0)
            for pair, key in ((kept, "a"), (rejected, "r"), (edited, "e")):
                expect(page.locator("#caption")).to_have_text(pair.source)
                page.keyboard.press(key)
            page.fill("#question", "")
            page.keyboard.press("Enter")
            expect(page.locator("#message")).to_contain_text("Write a question")
            page.keyboard.type("What are they wearing?\n")
            expect(page.locator("#standing")).to_contain_text("33.3% of 3 reviewed")
        finally:
            server.kill()
    assert (page.errors, built_stages(ask(rounds=1))) == ([], set())

    assert "3 new verdicts" in camt("review", before.run, "--apply", "--store", tmp_path / "store").stdout
    endpoint.requests.clear()
    for after in (ask(rounds=1), ask(rounds=1, max_failed=0.5)):
        by_caption = {pair.source: pair for pair in tables_of(after)[0]}
        assert (by_caption[kept.source].verdict, by_caption[rejected.source].round) == ("accept", 2)
        assert by_caption[edited.source].question == "What are they wearing?"
    assert [(caption_of(body), "a reviewer" in message_of(body)) for body in endpoint.requests] == [
        (rejected.source, True)
    ]

    page.goto((after.stages["questions"].path / "dataset.html").as_uri())
    expect(page.locator("#review")).to_have_text("33.3% of 3 reviewed pairs accepted (95%: 6.1 to 79.2).")
    expect(page.locator("#types")).to_contain_text("13,662")
    expect(page.locator("dd", has_text=MARKUP).first).to_be_visible()
