"""What leaves the store: a version's pairs, or its model."""
