"""Opens a relation, and runs SQL where it lives."""
