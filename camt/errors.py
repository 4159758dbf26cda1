"""The one error that commands print without a traceback."""

from collections.abc import Sequence


class UserError(Exception):
    """Something that the user can put right. The message names the file, row or key, and what to do."""


def examples(items: Sequence[object], most: int = 3) -> str:
    shown = ", ".join(str(item) for item in items[:most])
    return f"{shown}, ..." if len(items) > most else shown
