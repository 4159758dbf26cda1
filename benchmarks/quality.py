"""Scores beside their targets. The text-only arm is the same model without its picture: see docs/method.md."""

from collections.abc import Iterator, Mapping
from itertools import chain
from math import comb
from statistics import fmean
from typing import Any

from benchmarks.measuring import Bench, Measured, result
from benchmarks.validation import validation_of
from camt.evaluation.held_out import HeldOut
from camt.evaluation.metrics import Lines, bleu_of, compare
from camt.evaluation.probes import filled_slots
from camt.evaluation.published import BLEU
from camt.schemas.recipe import Condition
from camt.schemas.results import SIGNIFICANT, Comparison, Scores
from camt.stages.scores import held_out_of, hypotheses_of
from camt.stages.stage import Job
from camt.stages.versions import job_of
from camt.storage.files import read_json
from camt.storage.runs import find_run
from camt.storage.store import Store
from tests.support.corpora import real_split
from tests.support.running import run

Rows = Iterator[dict[str, object]]
GPU_TARGETS = {
    "de": {"test2016": 44.0, "test2017": 37.0, "mscoco": 33.5},
    "fr": {"test2016": 65.5, "test2017": 58.5, "mscoco": 48.5},
    "cs": {"test2016": 36.0},
    "zh": {"test": 19.0},
}
CPU_TARGETS = {"de": {"test2016": 41.0}}
# Of 2, 3 and 4, each arm's guidance fills the most slots in masked validation rows, over both probes and three seeds.
PROBED = {
    "words": {"decoding.guidance": 4},
    "both": {"model.fusion": "both", "objective.nmt": 0, "decoding.guidance": 3},
}
SMALL = {
    "subwords.merges": 2000,
    "model.layers": 2,
    "model.dropout": 0.2,
    "training.batch_tokens": 2048,
    "training.max_epochs": 24,
    "training.learning_rate": 0.01,
    "training.weight_decay": 0.1,
    "training.warmup_steps": 150,
    "training.average_last": 1,
    "objective.mmt": 0,
    "decoding.beam": 3,
}


def german(bench: Bench) -> Rows:
    return _language(bench, "de")


def french(bench: Bench) -> Rows:
    return _language(bench, "fr")


def czech(bench: Bench) -> Rows:
    return _language(bench, "cs")


def chinese(bench: Bench) -> Rows:
    return _language(bench, "zh", "3am")


def reproduction(bench: Bench) -> Rows:
    """The papers' text-only baseline, which should come within 0.7 BLEU of theirs."""
    for target in ("de", "fr"):
        jobs = _trained(bench, f"baseline-{target}", {"corpus.target": target}, "multi30k-transformer")
        for split in GPU_TARGETS[target]:
            ours, theirs = fmean(_bleu(_scores(job).splits[split].headline) for job in jobs), BLEU[target, split][0]
            name = f"baseline, {target} {split}"
            yield result(name, Measured(ours), Measured(theirs), judge="at least", bound=round(theirs - 0.7, 2))


def probes(bench: Bench) -> Rows:
    """Relaxed, on the test2016 rows with a photo. The pooled test is a sign test over both probes' sentences."""
    gains = {arm: [list[int]() for _ in bench.seeds] for arm in PROBED}
    for probe in ("colour", "character"):
        common = {"subwords.mask": probe, "evaluation.probe_keys": bench.data / "probing"}
        jobs = {arm: _trained(bench, f"{probe}-{arm}", common | settings) for arm, settings in PROBED.items()}
        held_out = held_out_of(jobs["words"][0])["test2016"]
        text_only = [_filled(job, held_out, "none") for job in jobs["words"]]
        for arm, its_jobs in jobs.items():
            right, shuffled = ([_filled(job, held_out, seen) for job in its_jobs] for seen in ("right", "shuffled"))
            for found, ours, theirs in zip(gains[arm], right, text_only, strict=True):
                found += [own - other for (own, _), (other, _) in zip(ours, theirs, strict=True)]
            each = ", ".join(f"{_percent([seed]):.1f}" for seed in right)
            note = f"{sum(slots for _, slots in right[0])} slots; {each}; shuffled {_percent(shuffled):.1f}"
            percents, bound = (Measured(_percent(right)), Measured(_percent(text_only))), _percent(text_only) + 15
            yield result(f"{probe} probe, {arm}, %", *percents, judge="at least", bound=round(bound, 2), note=note)
    for arm, seeds in gains.items():
        p = max(map(_sign_test, seeds))
        yield result(f"both probes, {arm}, largest p", Measured(p), bound=SIGNIFICANT, note=f"p = {p:.1g}")


def tuning(bench: Bench) -> Rows:
    """Validation BLEU of a small model on the training rows with a photo. `--set` gives what is to be tried."""
    for stem, without in (("train", 0), ("val", 10**6)):
        real_split(bench.data, bench.scratch, stem, 10**6, without)
    for seed, job in zip(
        bench.seeds, _trained(bench, "tuning", SMALL | {"corpus.path": bench.scratch}, "multi30k-cpu"), strict=True
    ):
        found = validation_of(job)
        for condition, lines in found.hypotheses.items():
            bleu = bleu_of(lines, found.references, job.recipe.corpus.target, job.recipe.subwords.lowercase)
            note = f"loss {found.losses[condition]:.4f} on the rows with a photo" if found.losses else ""
            yield result(f"validation BLEU, seed {seed}, pictures: {condition}", Measured(bleu), note=note)


def _language(bench: Bench, target: str, corpus: str = "multi30k") -> Rows:
    jobs = _trained(bench, target, {"corpus.target": target}, corpus=corpus)
    bounds = (GPU_TARGETS if bench.gpu else CPU_TARGETS).get(target, {})
    for split, first in _scores(jobs[0]).splits.items():
        subsets = {split: [_scores(job).splits[split] for job in jobs]}
        if "unseen" in first.subsets:
            subsets[f"{split}, unseen"] = [found.subsets["unseen"] for found in subsets[split]]
        for name, seeds in subsets.items():
            ours, text_only = [_bleu(s.headline) for s in seeds], [_bleu(s.conditions["none"]) for s in seeds]
            note = f"{first.rows_with_picture} of {first.rows} with a photo; " + ", ".join(f"{b:.2f}" for b in ours)
            means = Measured(fmean(ours)), Measured(fmean(text_only))
            yield result(f"{target} {name}, BLEU", *means, judge="at least", bound=bounds.get(name), note=note)
    tests = [_on_rows_with_a_photo(job) for job in jobs]
    gain, note = Measured(fmean(test.gain for test in tests)), f"{tests[0].rows} rows; {', '.join(map(str, tests))}"
    yield result(f"{target} val and test with a photo, BLEU gained", gain, judge="at least", bound=0.01, note=note)
    minutes = Measured(fmean(job.upstream["model"].manifest.seconds for job in jobs) / 60)
    yield result(f"{target} training, minutes", minutes, bound=5 if bench.gpu else 60)


def _on_rows_with_a_photo(job: Job) -> Comparison:
    validation = validation_of(job)
    parts = [(validation.hypotheses, validation.references, validation.pictured)]
    parts += [(hypotheses_of(job, s), h.references, h.telling) for s, h in held_out_of(job).items() if h.telling]
    right, none = (Lines.joined([found[c].only(rows) for found, _, rows in parts]) for c in ("right", "none"))
    references = Lines.joined([lines.only(rows) for _, lines, rows in parts])
    return compare(right, none, references, job.recipe.corpus.target, job.recipe.subwords.lowercase)


def _filled(job: Job, held_out: HeldOut, condition: Condition) -> list[tuple[int, int]]:
    """For each row with a photo, the slots that were filled, and all its slots."""
    lines, keys = hypotheses_of(job, "test2016")[condition].tokenised, held_out.probes["probe_relaxed"]
    return [(filled_slots(lines[row], keys[row]), len(keys[row])) for row in held_out.telling]


def _percent(seeds: list[list[tuple[int, int]]]) -> float:
    filled, slots = map(sum, zip(*chain(*seeds), strict=True))
    return 100 * filled / slots


def _sign_test(gains: list[int]) -> float:
    """Two-sided, and 1 where the losses are as many as the gains."""
    better, changed = sum(gain > 0 for gain in gains), sum(gain != 0 for gain in gains)
    return min(1, 2 * sum(comb(changed, count) for count in range(better, changed + 1)) / 2**changed)


def _trained(
    bench: Bench, name: str, settings: Mapping[str, Any], recipe: str | None = None, corpus: str = "multi30k"
) -> list[Job]:
    """A version for each seed. They stay in the store, so a stopped benchmark goes on."""
    files = {"name": corpus, "path": bench.data / corpus, "images": bench.data / "photos" / corpus}
    given = {f"corpus.{key}": value for key, value in files.items()} | {"corpus.missing_images": "text"}
    recipe, store, jobs = recipe or ("multi30k" if bench.gpu else "multi30k-cpu"), Store(bench.store), []
    for seed in bench.seeds:
        overrides = {**given, **settings, **bench.overrides, "name": f"{name}.{seed}", "training.seed": seed}
        jobs.append(job_of(store, find_run(store, run(overrides, bench.store, recipe).run)))
    return jobs


def _scores(job: Job) -> Scores:
    return read_json(job.upstream["scores"].path / "scores.json", Scores)


def _bleu(scores: Mapping[str, Any]) -> float:
    return scores["bleu"].value
