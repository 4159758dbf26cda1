"""A study's table, and its forms: text, HTML, CSV and LaTeX."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import TYPE_CHECKING

from camt.evaluation.names import METRIC_NAMES
from camt.schemas.results import SIGNIFICANT, StudyLine, StudyTable

if TYPE_CHECKING:
    from camt.evaluation.held_out import HeldOut
    from camt.evaluation.metrics import Lines

NOTE = (
    "Mean ± standard deviation over the seeds. p is the largest of the seeds' paired bootstrap tests of BLEU against "
    "the baseline; * marks a change that is significant, and of one sign, with every seed."
)
LATEX = str.maketrans({"_": r"\_", "%": r"\%", "±": r"$\pm$", "*": "$^*$"})  # names hold no other sign


def summarise(
    split: str, held_out: "HeldOut", hypotheses: Mapping[str, Sequence["Lines"]], baseline: str
) -> Iterator[StudyLine]:
    """`hypotheses` has, for each arm, those of each seed."""
    for subset, rows in {"all": held_out.rows, **held_out.subsets}.items():
        for arm, seeds in hypotheses.items():
            scores = [held_out.score(lines, rows) for lines in seeds]
            rivals = zip(seeds, hypotheses[baseline], strict=True) if arm != baseline else ()
            yield StudyLine(
                split=split,
                subset=subset,
                rows=len(rows),
                arm=arm,
                scores={metric: [found[metric].value for found in scores] for metric in scores[0]},
                against_baseline=[held_out.compare(own, other, rows) for own, other in rivals],
            )


def cells(table: StudyTable) -> tuple[list[str], list[list[str]]]:
    """The headings, and each line as text."""
    metrics = _metrics(table)
    headings = ["rows", "arm", *(METRIC_NAMES[metric] for metric in metrics), "BLEU change", "p", "picture helped"]
    headings.append("validation loss")
    lines = []
    for line in table.lines:
        tests, helped = line.against_baseline, table.helped[line.arm]
        clear = all(test.p < SIGNIFICANT for test in tests) and len({test.gain > 0 for test in tests}) == 1
        change = (
            [f"{fmean(t.gain for t in tests):+.2f}{'*' * clear}", f"{max(t.p for t in tests):.3f}"]
            if tests
            else ["", ""]
        )
        spreads = [_spread(line.scores.get(metric, [])) for metric in metrics]
        rows = f"{line.split}, {line.subset} ({line.rows:,})"
        verdict = "not known" if None in helped else f"{sum(map(bool, helped))} of {len(helped)}"
        lines.append([rows, line.arm, *spreads, *change, verdict, _spread(table.validation.get(line.arm, []), 3)])
    return headings, lines


def write_table_files(table: StudyTable, folder: Path) -> None:
    from camt.pages.rendering import render

    headings, lines = cells(table)
    title = f"{table.name}: against {table.baseline}, seeds {', '.join(map(str, table.seeds))}"
    page = render("evaluation/study.html.j2", title=title, headings=headings, lines=lines, note=NOTE)
    (folder / "table.html").write_text(page, encoding="utf-8")

    body = [" & ".join(cell.translate(LATEX) for cell in line) + r" \\" for line in [headings, *lines]]
    start = rf"\begin{{tabular}}{{ll{'r' * (len(headings) - 2)}}}"
    latex = [f"% {NOTE}", start, r"\hline", body[0], r"\hline", *body[1:], r"\hline", r"\end{tabular}", ""]
    (folder / "table.tex").write_text("\n".join(latex), encoding="utf-8")

    # An arm's name starts with a letter or a digit, so no cell is a formula.
    with (folder / "table.csv").open("w", encoding="utf-8", newline="") as file:
        writer, metrics = csv.writer(file), _metrics(table)
        names = [f"{metric} {part}" for metric in metrics for part in ("mean", "deviation")]
        writer.writerow(["split", "subset", "rows", "arm", "seeds", *names, "bleu change", "p", "validation loss"])
        for line in table.lines:
            numbers: list[float | None] = []
            for values in (line.scores.get(metric, []) for metric in metrics):
                numbers += [fmean(values) if values else None, stdev(values) if values[1:] else None]
            tests = line.against_baseline
            numbers += [fmean(test.gain for test in tests), max(test.p for test in tests)] if tests else [None, None]
            numbers.append(fmean(table.validation[line.arm]))
            rounded = [number if number is None else round(number, 4) for number in numbers]
            writer.writerow([line.split, line.subset, line.rows, line.arm, len(table.seeds), *rounded])


def _metrics(table: StudyTable) -> list[str]:
    return list(dict.fromkeys(metric for line in table.lines for metric in line.scores))


def _spread(values: Sequence[float], digits: int = 2) -> str:
    return (f"{fmean(values):.{digits}f}" if values else "") + (f" ± {stdev(values):.{digits}f}" if values[1:] else "")
