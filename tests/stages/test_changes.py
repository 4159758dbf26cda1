from hypothesis import given
from hypothesis import strategies as st

from camt.corpus.reading import make_row
from camt.stages.changes import count_changes


def row(name, target="target", picture="hash"):
    return make_row("train", 1, f"source {name}", f"{target} {name}", f"{name}.jpg", f"{picture} {name}")


@given(st.lists(st.sampled_from(["same", "add", "remove", "retranslate", "repaint"])), st.randoms())
def test_every_change_is_counted_once_in_any_order(fates, rng):
    after = {"retranslate": {"target": "other"}, "repaint": {"picture": "other"}}
    old = [row(n) for n, fate in enumerate(fates) if fate != "add"]
    new = [row(n, **after.get(fate, {})) for n, fate in enumerate(fates) if fate != "remove"]
    rng.shuffle(new)
    added, removed, repainted = (fates.count(fate) for fate in ("add", "remove", "repaint"))
    expected = [added, fates.count("retranslate") + repainted, removed, added, repainted, removed]
    assert list(count_changes(old, new).values()) == expected
