"""Metrics, picture conditions and the report."""
