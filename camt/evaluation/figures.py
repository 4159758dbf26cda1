"""Figures for the report, as data URLs."""

import base64
import io

from matplotlib import rc_context
from matplotlib.figure import Figure

from camt.schemas.results import Curves


def curves_figure(curves: Curves) -> str:
    series = {name.upper(): {e.step: e.losses[name] for e in curves.epochs} for name in curves.epochs[0].losses}
    series["Validation"] = {e.step: e.validation for e in curves.epochs if e.validation is not None}
    columns = min(3, len(series))
    rows = -(-len(series) // columns)
    figure = Figure(figsize=(3.3 * columns, 2.1 * rows), layout="constrained")
    for place, (name, values) in enumerate(series.items(), 1):
        axes = figure.add_subplot(rows, columns, place)
        axes.plot(list(values), list(values.values()), color="#1f5fa8", marker="." if len(values) < 30 else "")
        axes.set_title(name, fontsize=10, loc="left")
        axes.set_xlabel("step", fontsize=8)
        axes.tick_params(labelsize=8)
        axes.spines[["top", "right"]].set_visible(False)
    buffer = io.BytesIO()
    with rc_context({"svg.hashsalt": "camt"}):  # the same curves give the same bytes
        figure.savefig(buffer, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()
