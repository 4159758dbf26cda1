"""Charts, as data URLs."""

import base64
import io
import threading
from collections.abc import Mapping, Sequence

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

BLUE, RED = "#1f5fa8", "#c0392b"
_SAVING = threading.Lock()  # matplotlib's settings are the whole process's


def line_charts(series: Mapping[str, Mapping[int, float]], across: str) -> str:
    figure, panels = _panels(list(series), across)
    for axes, values in zip(panels, series.values(), strict=True):
        axes.plot(list(values), list(values.values()), color=BLUE, marker="." if len(values) < 30 else "")
    return _data_url(figure)


def histograms(series: Mapping[str, tuple[Sequence[float], float]], across: str) -> str:
    """Each series with a threshold."""
    figure, panels = _panels(list(series), across)
    for axes, (values, threshold) in zip(panels, series.values(), strict=True):
        axes.hist(values, 40, color=BLUE, histtype="stepfilled")
        axes.axvline(threshold, color=RED, label=f"threshold {threshold:g}")
        axes.legend(fontsize=8, frameon=False)
    return _data_url(figure)


def _panels(titles: list[str], across: str) -> tuple[Figure, list[Axes]]:
    columns = min(3, len(titles))
    rows = -(-len(titles) // columns)
    figure = Figure(figsize=(3.3 * columns, 2.1 * rows), layout="constrained")
    for place, title in enumerate(titles, 1):
        axes = figure.add_subplot(rows, columns, place)
        axes.set_title(title, fontsize=10, loc="left")
        axes.set_xlabel(across, fontsize=8)
        axes.tick_params(labelsize=8)
        axes.spines[["top", "right"]].set_visible(False)
    return figure, figure.axes


def _data_url(figure: Figure) -> str:
    buffer = io.BytesIO()
    with _SAVING, rc_context({"svg.hashsalt": "camt"}):  # the same values give the same bytes
        figure.savefig(buffer, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()
