"""Small corpora in Multi30K's layout."""

import gzip
import shutil


def lines_of(path):
    data = path.read_bytes()
    return (gzip.decompress(data) if path.suffix == ".gz" else data).decode().removesuffix("\n").split("\n")


def write_split(folder, stem, **columns):
    """Each column is a language, or `pictures`."""
    for name, lines in columns.items():
        path = folder / "data/task1" / (f"image_splits/{stem}.txt" if name == "pictures" else f"raw/{stem}.{name}")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{line}\n" for line in lines))


def real_split(data, folder, stem, with_photo, without):
    """The first rows of a real split that have a photo, and the first that have none."""
    task = data / "multi30k/data/task1"
    pictures = lines_of(task / f"image_splits/{stem}.txt")
    photos = [data / "photos/multi30k" / name.partition("#")[0] for name in pictures]
    having = [n for n, photo in enumerate(photos) if photo.exists()][:with_photo]
    chosen = sorted(having + [n for n, photo in enumerate(photos) if not photo.exists()][:without])
    columns = {language: lines_of(task / f"raw/{stem}.{language}.gz") for language in ("en", "de", "fr")}
    columns["pictures"] = pictures
    write_split(folder, stem, **{name: [lines[n] for n in chosen] for name, lines in columns.items()})
    (folder / "photos").mkdir(exist_ok=True)
    for n in having:
        shutil.copyfile(photos[n], folder / "photos" / photos[n].name)


def small_multi30k(data, folder):
    real_split(data, folder, "train", 24, 40)
    real_split(data, folder, "val", 3, 3)
    real_split(data, folder, "test_2016_flickr", 5, 3)


TEXT_ONLY = {f"objective.{name}": 0 for name in ("mmt", "ctr", "vqa", "aug")}
SMALL_MODEL = {
    "subwords.merges": 200,
    "model.layers": 1,
    "model.width": 32,
    "model.feed_forward": 32,
    "training.batch_tokens": 512,
    "training.max_epochs": 4,
    "training.average_last": 3,
    "decoding.beam": 2,
}


def small_overrides(folder, url):
    """With all of CAMT's losses, so that every stage runs."""
    return SMALL_MODEL | {
        "model.fusion": "attention",
        "objective.ctr": 0.3,
        "objective.vqa": 0.5,
        "objective.aug": 0.1,
        "corpus.path": str(folder),
        "corpus.images": str(folder / "photos"),
        "corpus.missing_images": "text",
        "questions.base_url": url,
        "questions.model": "loopback",
    }
