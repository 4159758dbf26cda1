"""camt verify and camt gc."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated

from rich.filesize import decimal
from typer import Exit, Option, confirm

from camt.cli.options import StoreFolder
from camt.cli.printing import print_table
from camt.cli.progress import showing_progress
from camt.errors import UserError
from camt.storage.store import Store


def verify(store: StoreFolder = None) -> None:
    """Find damaged files in the store, and set them aside so that the next run rebuilds them."""
    from camt.storage.verifying import find_damage, set_aside

    opened = _existing(store)
    with showing_progress() as listener:
        progress = partial(listener, "verify")
        with opened.in_use(progress):
            found = find_damage(opened, progress)
        if found:
            with opened.in_use(progress, alone=True):
                for damage in found:
                    if damage.rebuildable and damage.path.exists():
                        set_aside(opened, damage)
    if not found:
        print(f"Nothing in {opened.root} is damaged.")
        return
    outcomes = {True: "set aside; the next run rebuilds it", False: "left alone; restore it from a backup"}
    rows = ([str(d.path.relative_to(opened.root)), d.why, outcomes[d.rebuildable]] for d in found)
    print_table(["damaged", "how", "now"], rows)
    raise Exit(1)


def gc(
    keep: Annotated[int | None, Option(min=1, metavar="N", help="Keep only each name's last N versions.")] = None,
    yes: Annotated[bool, Option("--yes", help="Delete without asking.")] = False,
    store: StoreFolder = None,
) -> None:
    """List what no kept version needs, then delete it. Replies, verdicts and aliased versions always stay."""
    from camt.storage.garbage import delete, find_garbage

    opened = _existing(store)
    if busy := opened.busy:
        print("A run is using the store, so what is in no version is left alone.")
    if not (listed := find_garbage(opened, keep, busy)):
        print("There is nothing to delete.")
        return
    print_table(
        ["path", "is", "size"], ([str(g.path.relative_to(opened.root)), g.what, decimal(g.size)] for g in listed)
    )
    total = decimal(sum(garbage.size for garbage in listed))
    if not (yes or (sys.stdin.isatty() and confirm(f"\nDelete these {total}?"))):
        print(f"\nNothing was deleted. With --yes these {total} would be.")
        return
    with showing_progress() as listener, opened.in_use(partial(listener, "gc"), alone=True):
        # A run that has ended meanwhile may need some of it, and what was not listed is not deleted.
        paths = {garbage.path for garbage in listed}
        deleted = [garbage for garbage in find_garbage(opened, keep, busy) if garbage.path in paths]
        for garbage in deleted:
            delete(garbage)
    print(f"\nDeleted {decimal(sum(garbage.size for garbage in deleted))}.")


def _existing(folder: Path | None) -> Store:
    store = Store(folder)
    if not (store.root / "store.json").is_file():
        raise UserError(f"{store.root} is not a store. Name one with --store.")
    return store
