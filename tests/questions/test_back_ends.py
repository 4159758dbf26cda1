import json
import threading
import time
from collections import Counter

import pytest

from camt.errors import PassingFault, UserError
from camt.questions import direct, replies, throttle
from camt.questions.checks import read_reply
from camt.questions.endpoint import Endpoint
from camt.questions.local import LocalModel
from camt.questions.models import local_weights
from camt.questions.prompts import built_in_style
from camt.questions.requests import Request
from camt.schemas.recipe import Questions
from camt.schemas.rows import Caption
from camt.stages.running import LISTENER
from tests.support.endpoint import about_the_caption, caption_of, completion, error, flaky, message_of
from tests.support.running import tables_of

MMT_VQA = built_in_style("mmt-vqa")


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(throttle, "FIRST_WAIT", 0.002)
    monkeypatch.setattr(throttle, "LONGEST_WAIT", 0.01)


def test_pairs_off_the_subject_are_rejected_kept_and_regenerated(built):
    accepted, rejected = tables_of(built[1])
    off_subject = [pair for pair in rejected if "tax form" in pair.question]
    assert len(off_subject) >= 3
    assert {pair.reason for pair in off_subject} <= {"low SBERT", "low CLIP"}
    assert {pair.source for pair in off_subject} <= {pair.source for pair in accepted if pair.round > 1}


@pytest.mark.parametrize(("style", "sends_picture"), [("camt", True), ("mmt-vqa", False)])
def test_only_the_camt_style_sends_the_picture(ask, endpoint, style, sends_picture):
    ask(style=style)
    assert len(endpoint.requests) == 24
    assert {"data:image/jpeg;base64," in json.dumps(request) for request in endpoint.requests} == {sends_picture}
    assert {'"detail": "low"' in json.dumps(request) for request in endpoint.requests} == {sends_picture}


def test_a_template_replaces_the_prompt_and_the_types(ask, endpoint, tmp_path):
    (tmp_path / "own.yaml").write_text("sees_picture: false\ntypes: [SKU]\ninstructions: Ask about {the} brand.")
    assert {pair.type for pair in tables_of(ask(template=tmp_path / "own.yaml"))[0]} == {"SKU"}
    assert endpoint.requests[0]["messages"][0] == {"role": "system", "content": "Ask about {the} brand."}
    (tmp_path / "own.yaml").write_text("types: [SKU]")
    with pytest.raises(UserError, match=r"own\.yaml is not a prompt: sees_picture"):
        ask(template=tmp_path / "own.yaml")


@pytest.mark.parametrize(
    ("response", "reason"),
    [
        (completion(None), "no reply"),
        ((200, {"choices": []}), "no reply"),
        (error(400, "no", "content_filter"), "refused"),
        (completion(None, refusal="I cannot."), "refused"),
        (completion('{"type": "Sp', "length"), "cut off"),
        (completion("Sure!"), "bad format"),
    ],
)
def test_a_bad_reply_is_a_rejection_and_rounds_are_bounded(ask, endpoint, response, reason):
    endpoint.respond = lambda body: response if len(caption_of(body)) % 2 else about_the_caption(body)
    summary = ask(rounds=2, max_failed=1)
    accepted, rejected = tables_of(summary)
    failing = summary.stages["questions"].facts["without a question"]
    assert 0 < failing == 24 - len(accepted) == len(endpoint.requests) - 24
    assert Counter((pair.round, pair.reason) for pair in rejected) == {(1, reason): failing, (2, reason): failing}


def test_a_regeneration_is_told_why_and_too_many_failures_stop_the_stage(ask, endpoint):
    endpoint.respond = lambda body: completion('{"type": "Entity", "question": "Who is it?", "answer": "Unknown."}')
    with pytest.raises(UserError, match=r"24 of 24 captions got no accepted question \(last tries: 24 non-answer\)"):
        ask(rounds=2, checks=True)
    told = [("gave no information" in message_of(body), "Who is it?" in message_of(body)) for body in endpoint.requests]
    assert told == [(False, False)] * 24 + [(True, True)] * 24


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (error(401, "Incorrect API key provided", "invalid_api_key"), "refuses a missing key"),
        (error(404, "The model `another` does not exist", "model_not_found"), "has no model another"),
        (error(400, "Invalid content type. image_url is only supported by certain models."), "takes no pictures"),
        (error(500, "image input is not supported - hint: you may need to provide the mmproj"), "takes no pictures"),
        (error(429, "You exceeded your current quota", "insufficient_quota"), "quota is used up"),
        ((200, {"error": "wrong route"}), "wrong route"),
    ],
)
def test_a_fault_that_would_come_again_stops_after_one_request_and_spoils_no_later_run(
    ask, endpoint, response, message
):
    endpoint.respond = lambda body: response
    with pytest.raises(UserError, match=message) as raised:
        ask()
    assert (len(endpoint.requests), raised.type) == (1, UserError)
    endpoint.respond = about_the_caption
    assert ask().stages["questions"].facts["accepted"] == 24


def test_passing_faults_change_no_pair(ask, endpoint):
    clean = tables_of(ask())
    endpoint.respond = flaky(about_the_caption, 0.3, hang=1.5)
    assert tables_of(ask(model="a third", timeout=1)) == clean
    assert len(endpoint.requests) > 2 * 24


def test_a_server_that_is_down_is_a_passing_fault(ask, endpoint):
    endpoint.respond = lambda body: None
    with pytest.raises(PassingFault, match="keeps failing"):
        ask()
    assert len(endpoint.requests) == direct.FIRST_TRIES


def test_one_request_that_always_breaks_the_server_is_a_rejection(ask, endpoint):
    def respond(body):
        broken = len(endpoint.requests) > 1 and caption_of(body) == caption_of(endpoint.requests[1])
        return error(500, "Internal") if broken else about_the_caption(body)

    endpoint.respond = respond
    assert [pair.reason for pair in tables_of(ask(rounds=1))[1]] == ["no reply"]


def test_concurrency_shrinks_to_what_the_server_takes_and_retry_after_is_kept(ask, endpoint):
    room, refused_at, started_at = threading.Semaphore(2), [], []

    def respond(body):
        started_at.append(time.monotonic())
        if not room.acquire(blocking=False):
            refused_at.append(time.monotonic())
            return error(429, "Slow down", "rate_limit_exceeded", **{"Retry-After": "0.3"})
        time.sleep(0.04)
        room.release()
        return about_the_caption(body)

    endpoint.respond = respond
    assert ask().stages["questions"].facts["accepted"] == 24
    assert 0 < len(refused_at) < 14  # 16 at a time would be refused over a hundred times
    assert not [time for time in started_at if 0.15 < time - refused_at[0] < 0.3]


def test_a_stop_does_not_wait_for_a_server_that_hangs(ask, endpoint, monkeypatch):
    def stop_once_asked(*_):
        if endpoint.requests:
            raise KeyboardInterrupt

    monkeypatch.setattr(direct, "GRACE", 0.1)
    endpoint.respond, token, started = lambda body: time.sleep(60), LISTENER.set(stop_once_asked), time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        ask()
    LISTENER.reset(token)
    assert time.monotonic() - started < 20


@pytest.mark.parametrize(
    ("url", "variable", "key"),
    [
        ("https://api.openai.com/v1", None, "k"),
        ("https://x.invalid", None, "none"),
        ("https://x.invalid", "OPENAI_API_KEY", "k"),
    ],
)
def test_openais_key_is_given_to_another_host_only_when_named(monkeypatch, url, variable, key):
    monkeypatch.setenv("OPENAI_API_KEY", "k")
    settings = Questions(base_url=url, model="m", api_key_env=variable)
    assert Endpoint(settings, MMT_VQA, None, str).connection["api_key"] == key


def test_without_a_key_nothing_goes_to_openai():
    with pytest.raises(UserError, match="nothing was sent"):
        Endpoint(Questions(base_url="https://api.openai.com/v1", model="m"), MMT_VQA, None, str)


def test_a_refused_key_stops_the_stage_keeps_the_replies_and_is_written_nowhere(ask, endpoint, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-very-secret")
    refusal = error(401, "Incorrect API key provided: sk-very-secret")
    endpoint.respond = lambda body: about_the_caption(body) if len(endpoint.requests) <= 10 else refusal
    with pytest.raises(UserError, match=r"Incorrect API key provided: \[key\]"):
        ask(concurrency=1)
    assert (len(endpoint.requests), endpoint.authorization) == (11, "Bearer sk-very-secret")
    endpoint.respond = about_the_caption
    assert ask().stages["questions"].facts["requests"] == 14
    assert not any(b"very-secret" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_the_local_model_asks_about_the_caption_whatever_else_is_in_its_batch():
    model = LocalModel(local_weights(Questions()), MMT_VQA)
    request = Request("a red bat on the grass", None, 1)
    longer = Request("Two men in hard hats are operating a giant pulley system. <|im_end|>", None, 2, "Try again.")
    alone, together = {}, {}
    model({"key": request}, alone.update)
    model({"key": request, "other": longer}, together.update)
    assert alone["key"] == together["key"]
    assert "bat" in read_reply(Caption(request.caption, "", 1), 1, alone["key"].text).question


def test_a_model_that_never_gives_a_pair_is_not_paid_for_the_whole_corpus_and_blocks_no_later_run(
    ask, endpoint, monkeypatch
):
    monkeypatch.setattr(replies, "FIRST_REPLIES", 5)
    endpoint.respond = lambda body: completion("Let me think {", "length")
    with pytest.raises(UserError, match="None of the first 5 replies"):
        ask(concurrency=1)
    endpoint.respond = about_the_caption
    assert (len(endpoint.requests), ask().stages["questions"].facts["accepted"]) == (5, 24)


@pytest.mark.parametrize(
    ("response", "accepted"),
    [(error(400, "Too long", "context_length_exceeded"), 23), ((200, {"error": {"code": 429}}), 24)],
)
def test_one_odd_answer_among_good_ones_does_not_stop_the_stage(ask, endpoint, response, accepted):
    endpoint.respond = lambda body: response if len(endpoint.requests) == 3 else about_the_caption(body)
    assert ask(rounds=1, concurrency=1).stages["questions"].facts["accepted"] == accepted
