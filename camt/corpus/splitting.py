"""Splits for a corpus that has none. Rows that share a source or a picture stay together, and no row ever moves."""

from collections.abc import Sequence

from camt.schemas.rows import LINKING, Row
from camt.storage.files import digest, lot
from camt.storage.items import ItemCache


def split_rows(rows: Sequence[Row], val_share: float, test_share: float, memory: ItemCache) -> list[Row]:
    """A row joins the split that its source or its picture is in; if neither is in one, a hash decides.

    Rows are taken in order, so appending moves none. `memory` keeps every choice, so that nothing else does either.
    """

    def lasting(row: Row) -> list[str]:
        contents = filter(None, (row.picture_hash, " ".join(row.source.casefold().split())))
        return [digest([val_share, test_share, content])[:32] for content in contents]

    keys = [lasting(row) for row in rows]
    remembered = memory.get({key for own in keys for key in own})
    split_of, assigned = {key: split.decode() for key, split in remembered.items()}, []
    for row, own in zip(rows, keys, strict=True):
        # A name stands for a picture that is missing, and means nothing outside this corpus.
        links = own if row.picture_hash or not row.picture else [f"name {row.picture.casefold()}", *own]
        joined = {split_of[link] for link in links if link in split_of}
        if not joined:
            # From the two ends, so that another share moves only the rows at its margin.
            drawn = lot("split", row.picture_hash or (row.picture or row.source).casefold())
            joined = {"test" if drawn < test_share else "val" if drawn >= 1 - val_share else "train"}
        split = joined.pop() if len(joined) == 1 else LINKING
        if split != LINKING:
            split_of |= dict.fromkeys(links, split)
        assigned.append(row._replace(split=split))
    memory.put(
        {key: split_of[key].encode() for own in keys for key in own if key in split_of and key not in remembered}
    )
    return assigned
