import json
import time

import pytest

from camt.errors import UserError
from camt.questions.money import tariff_of
from camt.schemas.recipe import Questions
from tests.support.corpora import small_overrides
from tests.support.endpoint import about_the_caption, caption_of
from tests.support.running import as_options, camt

MINI = {"model": "gpt-4o-mini"}
A_REPLY = (3000 * 0.15 + 25 * 0.6) / 1e6


def test_the_plan_estimates_the_cost_from_an_empty_store_and_then_from_a_pilot(ask, endpoint, tmp_path):
    def estimate(store):
        overrides = small_overrides(tmp_path / "corpus", endpoint.url) | {"questions.model": "gpt-4o-mini"}
        return json.loads(camt("plan", "multi30k-cpu", "--json", "--store", store, *as_options(overrides)).stdout)[
            "estimate"
        ]

    blind = estimate(tmp_path / "empty")
    assert (blind["requests"], blind["most_requests"], endpoint.requests) == (24, 72, [])
    assert blind["dollars"] == pytest.approx(24 * A_REPLY, rel=0.05)
    ask(**MINI, limit=4)
    after = estimate(tmp_path / "store")
    assert (after["requests"], after["input_tokens"], after["spent"]) == (20, 60_000, round(4 * A_REPLY, 4))


def test_a_pilots_replies_are_reused_and_the_manifest_has_the_whole_use(ask, endpoint):
    assert [ask(**MINI, limit=limit).stages["questions"].facts["requests"] for limit in (5, 8)] == [5, 3]
    facts = ask(**MINI).stages["questions"].facts
    assert len({caption_of(body) for body in endpoint.requests}) == len(endpoint.requests) == 24
    assert (facts["input tokens"], facts["output tokens"], facts["dollars"]) == (72_000, 600, round(24 * A_REPLY, 4))


def test_the_budget_is_never_passed_holds_across_runs_and_can_be_raised(ask, endpoint):
    for _ in range(2):
        with pytest.raises(UserError, match=r"budget of \$0\.005 is used up"):
            ask(**MINI, budget=0.005)
        assert 0.004 < len(endpoint.requests) * A_REPLY <= 0.005
    assert ask(**MINI, budget=0.02).stages["questions"].facts["accepted"] == len(endpoint.requests) == 24


def test_an_unknown_model_is_free_only_on_this_machine():
    def prices(url, **settings):
        return tariff_of(Questions(base_url=url, model="unknown", **settings))[:2]

    assert prices("http://localhost:8000") == (0, 0)
    assert prices("https://x.invalid") == (2.5, 10)
    assert prices("https://x.invalid", input_price=0, output_price=1) == (0, 1)


def test_requests_that_time_out_count_against_the_budget(ask, endpoint):
    endpoint.respond = lambda body: time.sleep(0.5) if endpoint.requests[1:] else about_the_caption(body)
    with pytest.raises(UserError, match="budget"):
        ask(**MINI, budget=0.003, timeout=0.3)
    assert len(endpoint.requests) * A_REPLY <= 0.003
