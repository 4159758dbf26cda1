"""Prefect flows, and the choice between them and a plain run."""
