"""Picture-aware translation models, from captions and pictures to a scored, versioned artifact."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from camt.translator import Translator

__all__ = ["Translator"]

# Prefect and the Hugging Face client report their use unless told otherwise before they are imported.
os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
# Ray does the same.
os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")


def __getattr__(name: str) -> object:
    # Loaded on first use, since it brings in torch and most commands do without.
    if name == "Translator":
        from importlib import import_module

        return import_module("camt.translator").Translator
    raise AttributeError(f"module 'camt' has no attribute {name!r}")
