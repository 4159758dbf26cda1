"""CLIP for a job's pictures."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from camt.questions.models import clip_features
from camt.schemas.rows import FeatureLocation
from camt.stages.stage import Job
from camt.storage.store import Work

if TYPE_CHECKING:
    from camt.vision.matching import Matcher
    from camt.vision.pictures import Album


def matcher_of(job: Job, album: "Album", work: Work) -> "Matcher":
    from camt.vision.matching import Matcher
    from camt.vision.shards import ensure_features

    clip = clip_features(job.recipe)

    def locate(hashes: Sequence[str]) -> list[FeatureLocation]:
        return ensure_features(job.store, clip, hashes, album, job.progress, job.spread)[0]

    return Matcher(job.store, clip, locate, work, job.progress)
