"""Figures for the report and the dashboard."""

from camt.pages.charts import line_charts
from camt.schemas.results import Curves


def curves_figure(curves: Curves) -> str:
    series = {name.upper(): {e.step: e.losses[name] for e in curves.epochs} for name in curves.epochs[0].losses}
    series["Validation"] = {e.step: e.validation for e in curves.epochs if e.validation is not None}
    return line_charts(series, "step")
