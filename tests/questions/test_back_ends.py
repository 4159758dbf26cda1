import json

import pytest

from camt.errors import UserError
from camt.questions.checks import read_reply
from camt.questions.endpoint import Endpoint
from camt.questions.local import LocalModel
from camt.questions.models import local_weights
from camt.questions.prompts import MMT_VQA
from camt.questions.requests import Request
from camt.schemas.recipe import Questions
from camt.schemas.rows import Caption, Pair
from camt.storage.tables import read_table
from tests.support.endpoint import about_the_caption, caption_of, completion

OTHER_MODEL = {"questions.model": "another", "questions.min_sbert": None, "questions.min_clip": None}


def tables_of(summary):
    return (read_table(summary.stages["questions"].path / f"{name}.parquet", Pair) for name in ("pairs", "rejected"))


def test_pairs_off_the_subject_are_rejected_kept_and_regenerated(built):
    accepted, rejected = tables_of(built[1])
    off_subject = [pair for pair in rejected if "tax form" in pair.question]
    assert len(off_subject) >= 3
    assert {pair.reason for pair in off_subject} <= {"low SBERT", "low CLIP"}
    assert {pair.source for pair in off_subject} <= {pair.source for pair in accepted if pair.round > 1}


@pytest.mark.parametrize(("style", "sends_picture"), [("camt", True), ("mmt-vqa", False)])
def test_only_the_camt_style_sends_the_picture(copy, endpoint, style, sends_picture):
    copy(OTHER_MODEL | {"questions.style": style}, until="questions")
    assert len(endpoint.requests) == 24
    assert {"data:image/jpeg;base64," in json.dumps(request) for request in endpoint.requests} == {sends_picture}


REFUSED = 400, {"error": {"message": "no", "code": "content_filter"}}


@pytest.mark.parametrize("response", [completion(None), (200, {"choices": []}), (200, {}), REFUSED])
def test_rounds_are_bounded_and_every_try_is_kept(copy, endpoint, response):
    endpoint.respond = lambda body: response if len(caption_of(body)) % 2 else about_the_caption(body)
    accepted, rejected = tables_of(copy(OTHER_MODEL | {"questions.rounds": 2}, until="questions"))
    failing = 24 - len(accepted)
    assert 0 < failing < 24
    assert len(endpoint.requests) == 24 + failing
    assert sorted(pair.round for pair in rejected) == [1] * failing + [2] * failing


@pytest.mark.parametrize(
    ("response", "message"),
    [((200, {"error": "wrong route"}), "wrong route"), ((200, {}), r"No question was accepted \(24 no reply\)")],
)
def test_a_wrong_address_publishes_nothing_and_spoils_no_later_run(copy, endpoint, response, message):
    endpoint.respond = lambda body: response
    with pytest.raises(UserError, match=message):
        copy(OTHER_MODEL, until="questions")
    endpoint.respond = about_the_caption
    assert copy(OTHER_MODEL, until="questions").stages["questions"].facts["accepted"] == 24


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
    assert Endpoint(Questions(base_url=url, model="m", api_key_env=variable), MMT_VQA, str)._client.api_key == key


def test_a_refused_key_stops_the_stage_keeps_the_replies_and_is_written_nowhere(copy, endpoint, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-very-secret")
    refusal = 401, {"error": {"message": "Incorrect API key provided: sk-very-secret"}}
    endpoint.respond = lambda body: about_the_caption(body) if len(endpoint.requests) <= 10 else refusal
    with pytest.raises(UserError, match=r"Incorrect API key provided: \[key\]"):
        copy(OTHER_MODEL | {"questions.concurrency": 1}, until="questions")
    assert (len(endpoint.requests), endpoint.authorization) == (11, "Bearer sk-very-secret")
    endpoint.respond = about_the_caption
    assert copy(OTHER_MODEL, until="questions").stages["questions"].facts["requests"] == 14
    assert not any(b"very-secret" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_the_local_model_asks_about_the_caption_whatever_else_is_in_its_batch():
    model = LocalModel(local_weights(Questions()), MMT_VQA)
    request = Request("a red bat on the grass", None, 1)
    longer = Request("Two men in hard hats are operating a giant pulley system. <|im_end|>", None, 2)
    alone, together = {}, {}
    model([request], alone.update)
    model([request, longer], together.update)
    assert alone[request] == together[request]
    pair = read_reply(Caption(request.caption, "", 1), 1, alone[request], MMT_VQA.types)
    assert pair.reason is None
    assert "bat" in pair.question
