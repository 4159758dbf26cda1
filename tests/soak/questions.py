"""python -m tests.soak.questions DATA: all of Multi30K's captions, through a faulty endpoint and five SIGKILLs."""

import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image

from camt.storage.files import digest
from camt.storage.items import ItemCache
from camt.storage.store import Store
from tests.support.corpora import lines_of, write_split
from tests.support.endpoint import about_the_caption, caption_of, completion, endpoint_server, flaky
from tests.support.running import BIN, as_options


def name_of(body):
    content = body["messages"][-1]["content"]
    return digest([caption_of(body), content[1], body["seed"]])


def respond(body):
    """Every reply names its request. One first try in twenty cannot be read."""
    if body["seed"] == 1 and len(caption_of(body)) % 20 == 0:
        return completion(json.dumps({"request": name_of(body)}))
    return about_the_caption(body, request=name_of(body))


def write_corpus(data, folder):
    """The photos are not needed, so each row gets eight by eight pixels of its own."""
    rng = random.Random(0)
    (folder / "photos").mkdir()
    for stem in ("train", "val"):
        columns = {side: lines_of(data / f"multi30k/data/task1/raw/{stem}.{side}.gz") for side in ("en", "de")}
        names = [f"{stem}-{number}.png" for number in range(len(columns["en"]))]
        write_split(folder, stem, pictures=names, **columns)
        for name in names:
            Image.frombytes("RGB", (8, 8), rng.randbytes(192)).save(folder / "photos" / name)


def soak(data, folder, server):
    write_corpus(data, folder)
    settings = {"base_url": server.url, "model": "loopback", "min_sbert": "null", "min_clip": "null", "timeout": 0.25}
    overrides = {f"questions.{name}": value for name, value in settings.items()}
    overrides |= {"corpus.path": folder, "corpus.images": folder / "photos", "audit.pictures": False}
    arguments = ["run", "multi30k", "--until", "questions", "--json", *as_options(overrides), "--store"]

    def finished(store):
        output = subprocess.run([BIN / "camt", *arguments, store], check=True, stdout=subprocess.PIPE).stdout
        stage = json.loads(output)["stages"]["questions"]
        return stage, [Path(stage["path"], f"{name}.parquet").read_bytes() for name in ("pairs", "rejected")]

    server.respond = respond
    stage, clean = finished(folder / "clean")
    print(f"clean: {stage['facts']}, {stage['seconds']} s")

    server.respond, store, stored_at = flaky(respond, 0.3, hang=0.3), folder / "faulty", {}
    server.requests.clear()
    for count in sorted(random.Random(0).sample(range(1000, 40_000), 5)):
        with subprocess.Popen([BIN / "camt", *arguments, store]) as process:
            while len(server.requests) < count:
                assert process.poll() is None
                time.sleep(0.01)
            process.kill()
        time.sleep(0.5)
        replies = map(json.loads, ItemCache(Store(store), "replies").values())
        stored_at[len(server.requests)] = {reply["request"] for reply in replies if isinstance(reply, dict)}
    stage, faulty = finished(store)
    names = list(map(name_of, server.requests))
    again = sum(name in stored for start, stored in stored_at.items() for name in names[start:])
    print(f"faulty: {len(names):,} requests; killed with {[len(stored) for stored in stored_at.values()]} stored")
    print(f"the same pairs and rejections: {faulty == clean}; stored replies asked for again: {again}")
    assert faulty == clean
    assert not again


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, endpoint_server() as loopback:
        soak(Path(sys.argv[1]), Path(scratch), loopback)
