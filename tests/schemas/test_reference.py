"""The table of settings in the docs comes from the schema. Run this module to rewrite it."""

import json
from pathlib import Path

from camt.schemas.loading import SECTIONS

PAGE = Path(__file__).parents[2] / "docs/recipes.md"
HEADING = "| setting | default | meaning |\n|---|---|---|\n"


def table():
    return HEADING + "".join(
        f"| `{name}.{key}` | `{json.dumps(field.default).replace(chr(34), '')}` | {field.description} |\n"
        for name, section in SECTIONS.items()
        for key, field in section.model_fields.items()
    )


def test_the_docs_list_every_setting_as_the_schema_has_it():
    assert PAGE.read_text().endswith(table())


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text().partition(HEADING)[0] + table())
