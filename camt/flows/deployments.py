"""prefect.yaml, filled in for a user's recipe and store."""

import json
from pathlib import Path


def deployment_file(recipe: str, store: Path) -> str:
    text = Path(__file__).with_name("prefect.yaml").read_text()
    for blank, value in ((": demo", recipe), (': "{{ $CAMT_STORE }}"', str(store))):
        text = text.replace(f"{blank}\n", f": {json.dumps(value, ensure_ascii=False)}\n")
    return text
