import numpy as np

from camt.progress import silent
from camt.schemas.recipe import Features
from camt.schemas.rows import Picture
from camt.storage.files import file_digest
from camt.storage.store import Store
from camt.vision import shards
from camt.vision.encoders import PictureEncoder
from camt.vision.folder import PictureFolder
from camt.vision.pictures import Album


def test_features_come_back_from_several_shards_in_the_order_asked(data, tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_PICTURES", 8)
    folder, store, features = data / "photos/3am", Store(tmp_path), Features(encoder="clip", grid=1)
    album = Album(PictureFolder(folder), [Picture(file_digest(p), p.name) for p in sorted(folder.iterdir())[:12]])
    hashes = list(album.names)
    assert shards.ensure_features(store, features, hashes[:10], album, silent)[1] == 10
    locations, encoded = shards.ensure_features(store, features, hashes[::-2], album, silent)
    assert (encoded, len(list(tmp_path.rglob("*.parquet")))) == (1, 3)
    expected = next(PictureEncoder(features).encode(hashes[::-2], album.open))
    assert np.array_equal(shards.read_features(store.root, locations, tmp_path / "copy.npy"), expected)
