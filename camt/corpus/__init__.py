"""Reading corpora, auditing them, and turning text into ids."""
