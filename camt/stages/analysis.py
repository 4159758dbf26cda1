"""The gate, retrieval, VQA accuracy, attention maps and CoMMuTE: what it takes the network itself to measure."""

from pathlib import Path
from typing import TYPE_CHECKING

from camt.evaluation.commute import commute_files, commute_pictures
from camt.evaluation.conditions import picture_conditions
from camt.schemas.manifest import Contents
from camt.schemas.recipe import Condition
from camt.schemas.results import Accuracy, Analysis, Attention
from camt.schemas.rows import Picture, Row
from camt.stages.audit import held_out_parts, held_out_splits, usable_rows
from camt.stages.features import encoded_table, feature_table
from camt.stages.stage import Job, Reads, Stage
from camt.stages.tokens import HELD_OUT_PAIRS, examples_of
from camt.stages.translations import model_parts
from camt.storage.files import digest, write_json
from camt.storage.items import file_hashes
from camt.storage.lines import read_aligned, read_lines
from camt.storage.store import Work

if TYPE_CHECKING:
    from camt.evaluation.inspection import Inspector
    from camt.translator import Translator

MAPS = 4


def reads(job: Job) -> Reads:
    columns = held_out_parts(job, "source", "picture_hash")
    inputs = model_parts(job) | job.parts("audit", *columns) | job.parts("tokens", HELD_OUT_PAIRS)
    if folder := job.recipe.evaluation.commute:
        files = commute_files(folder, job.recipe.corpus.target)
        texts = file_hashes(job.store, {path.name: path for path in files})
        inputs["CoMMuTE"] = digest([texts, _commute_hashes(job, folder)])
    return Reads({}, inputs)


def make(job: Job, work: Work) -> Contents:
    from camt.evaluation.inspection import Inspector, Shown
    from camt.translator import Translator

    objective, splits = job.recipe.objective, usable_rows(job)
    translator = Translator(job.upstream["model"].path, job.recipe.decoding)
    pictured = [row for split in held_out_splits(job) for row in splits[split] if row.picture_hash]
    pairs = examples_of(job, HELD_OUT_PAIRS) if objective.vqa else []
    features = feature_table(
        job, [*(row.picture_hash for row in pictured), *(pair.picture_hash for pair in pairs)], work
    )
    inspector = Inspector(translator.network, features, job.progress)
    shown = [Shown(translator.codec.source(row.source)[0], row.picture_hash) for row in pictured]
    asked = picture_conditions([pair.picture_hash for pair in pairs])
    answers: dict[Condition, Accuracy] = {
        condition: Accuracy(
            rows=len(pairs),
            percent=inspector.answer_accuracy(
                [Shown(p.question, seen, p.answer) for p, seen in zip(pairs, pictures, strict=True)]
            ),
        )
        for condition, pictures in asked.items()
        if condition != "none"
    }
    attends = objective.mmt and job.recipe.model.attends
    sampled = list({row.source: row for row in reversed(pictured)}.values())[::-1][:MAPS] if attends else []
    folder = job.recipe.evaluation.commute
    found = Analysis(
        gate=inspector.mean_gate(shown) if shown and attends else None,
        retrieval=inspector.retrieval(shown) if shown and objective.ctr else None,
        answers=answers,
        attention=[_attention(row, translator, inspector) for row in sampled],
        commute=_commute(job, folder, translator, work) if folder else None,
    )
    write_json(work.output / "analysis.json", found)
    facts = {
        "mean gate": found.gate,
        "retrieval at 1, %": found.retrieval and found.retrieval.at_1,
        "VQA %": answers["right"].percent if answers else None,
        "CoMMuTE %": found.commute and found.commute.percent,
    }
    return Contents(facts={name: round(value, 2) for name, value in facts.items() if isinstance(value, float)})


def _attention(row: Row, translator: "Translator", inspector: "Inspector") -> Attention:
    from camt.evaluation.inspection import Shown

    ids, carried = translator.codec.source(row.source)
    weights = inspector.attention(Shown(ids, row.picture_hash))
    words = []
    for word, places in translator.codec.vocabulary.words(ids):
        mean = [round(sum(values) / len(places), 4) for values in zip(*(weights[n] for n in places), strict=True)]
        own = {mark: text for mark, text in carried.items() if mark in word}
        words.append((translator.codec.tokeniser.translation(word, own), mean))
    return Attention(picture_hash=str(row.picture_hash), words=words)


def _commute_hashes(job: Job, folder: Path) -> dict[str, str]:
    """A model that translates from text alone needs none of its pictures."""
    names = read_lines(commute_files(folder, job.recipe.corpus.target)[-1])
    return (
        file_hashes(job.store, commute_pictures(folder, list(filter(None, names)))) if job.recipe.objective.mmt else {}
    )


def _commute(job: Job, folder: Path, translator: "Translator", work: Work) -> Accuracy:
    from camt.evaluation.inspection import Inspector, Shown
    from camt.vision.folder import PictureFolder
    from camt.vision.pictures import Album

    rows, hashes = read_aligned(commute_files(folder, job.recipe.corpus.target)), _commute_hashes(job, folder)
    features = None
    if distinct := sorted(set(hashes.values())):
        album = Album(PictureFolder(folder), [Picture(picture, name) for name, picture in hashes.items()])
        features = encoded_table(job, job.recipe.features, distinct, album, work.units / "commute.npy")

    def case(source: str, translation: str, picture: str) -> Shown:
        source_ids, target_ids = translator.codec.pair(source, translation)
        return Shown(tuple(source_ids), hashes.get(picture), tuple(target_ids))

    rivals = [
        (case(source, correct, picture), case(source, wrong, picture)) for source, correct, wrong, picture in rows
    ]
    # Each case is scored once, so that rounding cannot give a text-only model both rows of a pair.
    cases = list(dict.fromkeys(shown for both in rivals for shown in both))
    scores = dict(
        zip(cases, Inspector(translator.network, features, job.progress).log_perplexities(cases), strict=True)
    )
    return Accuracy(
        rows=len(rows), percent=100 * sum(scores[right] < scores[wrong] for right, wrong in rivals) / len(rows)
    )


ANALYSIS = Stage("analysis", 1, ("audit", "tokens", "features", "model"), reads, make)
