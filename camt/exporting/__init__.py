"""What leaves the store: a version's pairs, its model, or a table's translations."""
