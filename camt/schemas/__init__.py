"""Recipes, manifests and tables."""
