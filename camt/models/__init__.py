"""The network, its objective and search."""
