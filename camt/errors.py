"""The errors that commands print without a traceback."""

from collections.abc import Sequence


class UserError(Exception):
    """Something that the user can put right. The message names the file, row or key, and what to do."""


class PassingFault(UserError):
    """Something outside that may mend itself, such as a server that is down. Only these are worth a retry."""


def examples(items: Sequence[object], most: int = 3) -> str:
    shown = ", ".join(str(item) for item in items[:most])
    return f"{shown}, ..." if len(items) > most else shown
