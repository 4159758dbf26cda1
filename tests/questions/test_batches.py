import pytest

from camt.errors import UserError
from camt.questions import batches
from camt.stages.running import LISTENER
from tests.support.endpoint import caption_of, error
from tests.support.running import tables_of


@pytest.fixture
def api(endpoint, monkeypatch):
    monkeypatch.setattr(batches, "FIRST_POLL", 0.01)
    return endpoint.batch_api


def sizes(api):
    return [len(api.lines(batch)) for batch in api.batches]


def answered_once(endpoint):
    return len({caption_of(body) for body in endpoint.requests}) == len(endpoint.requests) == 24


def test_batches_keep_to_the_limits_cost_half_and_give_the_same_pairs(ask, api, monkeypatch):
    monkeypatch.setattr(batches, "MOST_REQUESTS", 10)
    prices = {"input_price": 1, "output_price": 1}
    batched, directly = ask(batch=True, **prices), ask(model="a third", **prices)
    assert (sizes(api), tables_of(batched)) == ([10, 10, 4], tables_of(directly))
    assert [run.stages["questions"].facts["dollars"] for run in (batched, directly)] == [0.0363, 0.0726]
    assert api.deleted == {batch["input_file_id"] for batch in api.batches}
    monkeypatch.setattr(batches, "MOST_BYTES", 80_000)
    ask(model="a fourth", batch=True)
    assert 60_000 < max(len(api.files[batch["input_file_id"]]) for batch in api.batches[3:]) <= 80_000


@pytest.mark.parametrize("still_batching", [True, False])
def test_a_batch_survives_a_restart_and_another_threshold(ask, api, endpoint, still_batching):
    def stop_once_submitted(*_):
        if api.batches:
            raise KeyboardInterrupt

    api.held, token = True, LISTENER.set(stop_once_submitted)
    with pytest.raises(KeyboardInterrupt):
        ask(batch=True)
    LISTENER.reset(token)
    api.held = False
    ask(batch=still_batching, max_failed=0.5)
    assert (sizes(api), answered_once(endpoint)) == ([24], True)


def test_a_submission_whose_confirmation_is_lost_is_not_repeated(ask, api, endpoint):
    api.drop_next_confirmation = True
    ask(batch=True)
    assert (sizes(api), answered_once(endpoint)) == ([24], True)


def test_what_an_expired_or_cancelled_batch_finished_is_kept(ask, api, endpoint):
    api.endings = [("expired", 10), ("cancelled", 4)]
    with pytest.raises(UserError, match="ended the batch 1"):
        ask(batch=True)
    ask(batch=True)
    assert (sizes(api), answered_once(endpoint)) == ([24, 14, 10], True)


def test_batches_shrink_to_fit_the_accounts_queue(ask, api, endpoint):
    api.queue_limit = 7
    ask(batch=True)
    assert (sizes(api), answered_once(endpoint)) == ([24, 12, 6, 6, 6, 6], True)


def test_a_batch_holds_no_more_than_the_budget_allows(ask, api, endpoint):
    with pytest.raises(UserError, match="budget"):
        ask(batch=True, model="gpt-4o-mini", budget=0.003)
    assert 0.002 < len(endpoint.requests) * (3000 * 0.15 + 25 * 0.6) / 2e6 <= 0.003


def test_an_error_that_would_come_again_stops_the_stage(ask, api, endpoint):
    endpoint.respond = lambda body: error(400, "Invalid content type. image_url is only supported by certain models.")
    with pytest.raises(UserError, match="takes no pictures"):
        ask(batch=True)
    assert sizes(api) == [24]
