"""camt review and camt calibrate."""

import json
import tempfile
import webbrowser
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Annotated

from typer import Option

from camt.cli.options import AsJson, Assignments, RecipeName, StoreFolder, Version
from camt.cli.printing import print_table
from camt.cli.progress import showing_progress
from camt.errors import UserError
from camt.questions.review import Review
from camt.questions.verdicts import Verdicts
from camt.schemas.loading import load_recipe, parse_overrides
from camt.stages.audit import album_of
from camt.stages.pipeline import stages_until
from camt.stages.questions import filters_of, tries_of
from camt.stages.running import Runner
from camt.stages.versions import job_of
from camt.storage.runs import find_run
from camt.storage.store import Store, Work

SHOWN_PIXELS = 768


def review(
    version: Version,
    apply: Annotated[bool, Option("--apply", help="Apply the saved verdicts, and open no page.")] = False,
    port: Annotated[int, Option(min=0, max=65535, help="Else any free one.")] = 0,
    browser: Annotated[bool, Option(help="Open the page.")] = True,
    images: Annotated[Path | None, Option(metavar="DIR", help="The pictures, if they have moved.")] = None,
    store: StoreFolder = None,
) -> None:
    """Accept, reject or edit a 20% sample of a version's questions, in a browser."""
    opened = Store(store)
    run = find_run(opened, version, "questions")
    job = job_of(opened, run, images)
    album = cache(lambda: album_of(job))
    tries = tries_of(job.upstream["questions"])
    sample = Review(tries, Verdicts(opened), lambda picture: album().data_url(picture, SHOWN_PIXELS))
    if apply:
        print(f"{sample.standing()}.\n{sample.apply()}")
        return
    from camt.questions.review_server import ReviewServer

    album()
    with ReviewServer(sample, run.label, port) as server, suppress(KeyboardInterrupt):
        print(f"Review {run.label} at {server.url}\nCtrl-C ends it. Verdicts are saved as you go.", flush=True)
        if browser:
            webbrowser.open(server.url)
        server.serve_forever()
    print(f"\n{sample.standing()}. To apply the verdicts: camt review {run.label} --apply")


def calibrate(
    recipe: RecipeName,
    assignments: Assignments = None,
    keep: Annotated[float, Option(min=0.5, max=1, help="The share of true pairs that each filter keeps.")] = 0.97,
    store: StoreFolder = None,
    as_json: AsJson = False,
) -> None:
    """Find the SBERT and CLIP thresholds for a recipe's corpus and pairs."""
    from camt.questions import calibration

    unfiltered = {"questions.min_sbert": None, "questions.min_clip": None, "questions.max_failed": 1}
    loaded = load_recipe(recipe, parse_overrides(assignments or []) | unfiltered)
    if not loaded.objective.uses_pictures:
        raise UserError(f"{recipe} uses no pictures, so it has no questions. Name a recipe that does.")
    with showing_progress(), tempfile.TemporaryDirectory() as scratch:
        runner = Runner(loaded, Store(store), stages_until("questions"), record=False)
        runner.run_in_threads()
        job = runner.job("calibrating")
        pairs = [pair for pair in tries_of(job.upstream["questions"]) if not pair.reason]
        found = calibration.calibrate(pairs, filters_of(job, Work(Path(scratch), Path(scratch))), keep)
    if as_json:
        print(json.dumps(found._asdict() | {"rates": [rates._asdict() for rates in found.rates]}))
        return
    print(f"Calibrated on {found.calibrated_on:,} pairs. Percentages on {found.held_out:,} others:\n")
    headings = [name if name.startswith("min") else name.replace("_", " ") for name in calibration.Rates._fields]
    print_table(
        headings,
        (["" if value is None else str(value) for value in rates] for rates in found.rates),
        right=headings[1:],
    )
    print(f"\n--set questions.min_sbert={found.rates[0].min_sbert} --set questions.min_clip={found.rates[0].min_clip}")
