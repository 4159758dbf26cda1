"""The language model of a job, for the stages that ask one."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache

from camt.questions.models import local_weights
from camt.questions.prompts import Style
from camt.questions.replies import Replies
from camt.questions.requests import BackEnd, Deliver, Request
from camt.schemas.recipe import LOOPBACK
from camt.stages.audit import album_of
from camt.stages.stage import Job
from camt.storage.files import digest
from camt.storage.items import ItemCache


def model_of(job: Job) -> str:
    """What replies are known by."""
    questions, name = job.recipe.questions, str(job.recipe.questions.model)
    if not questions.base_url:
        return f"{local_weights(questions).identity(job.store)}, led"
    # A local server answers to any name, and its replies must not pass for OpenAI's.
    return f"{name}, on this machine" if name.startswith("gpt-") and questions.host in LOOPBACK else name


def replies_of(job: Job, style: Style) -> Replies:
    return Replies(model_of(job), style, job.recipe.questions, ItemCache(job.store, "replies"), job.progress)


@contextmanager
def asking(job: Job, style: Style) -> Iterator[tuple[Replies, Callable[[], BackEnd]]]:
    """The stored replies, and a back end that opens when it is first wanted."""
    # Two recipes that differ only in a threshold must not both pay for one reply.
    with job.store.lock(f"replies-{digest(model_of(job))[:20]}", job.progress):
        replies = replies_of(job, style)
        yield replies, cache(lambda: _remote(job, replies) if job.recipe.questions.base_url else _local(job, style))


def _local(job: Job, style: Style) -> BackEnd:
    from camt.questions.local import LocalModel

    return LocalModel(local_weights(job.recipe.questions), style)


def _remote(job: Job, replies: Replies) -> BackEnd:
    from camt.questions.batches import Batches
    from camt.questions.direct import ask_directly
    from camt.questions.endpoint import Endpoint

    questions, album = job.recipe.questions, cache(lambda: album_of(job))

    def picture_url(picture_hash: str) -> str:
        return album().data_url(picture_hash, questions.picture_pixels)

    endpoint = Endpoint(questions, replies.style, replies.budget, picture_url, job.api_key)

    def ask(requests: Mapping[str, Request], deliver: Deliver) -> None:
        endpoint.rejections = 0
        batches = Batches(endpoint, ItemCache(job.store, "batches"), requests, deliver)
        batches.collect()  # even with the Batch API now off: these are paid for
        if questions.batch:
            batches.ask()
        else:
            ask_directly(endpoint, batches.unanswered, deliver)

    return ask
