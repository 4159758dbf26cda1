"""Another system's translations."""

from pathlib import Path

from camt.corpus.moses import Moses
from camt.errors import UserError
from camt.evaluation.held_out import HeldOut
from camt.evaluation.metrics import Lines
from camt.storage.lines import read_lines


def read_hypotheses(path: Path, held_out: HeldOut, tokenised: bool) -> Lines:
    lines, rows = read_lines(path), len(held_out.rows)
    if len(lines) < rows or any(lines[rows:]):
        raise UserError(f"{path} has {len(lines):,} lines, and the split has {rows:,} rows. Give a line for each row.")
    lines, moses = lines[:rows], Moses(held_out.target, held_out.lowercase)
    if sum("@@ " in line for line in lines) > 0.05 * rows:
        raise UserError(f"{path} is still in subwords. Remove every `@@ ` from it.")
    if tokenised:
        lines = [line.lower() if held_out.lowercase else line for line in lines]
        return Lines(lines, [moses.detokenise(line) for line in lines])
    if sum(line.endswith(" .") for line in lines) > 0.3 * rows:
        raise UserError(f"{path} seems to be tokenised, since its full stops stand alone. Add --tokenised.")
    return Lines([moses.tokenise(line) for line in lines], lines)
