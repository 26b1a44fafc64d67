"""Plans and runs aggregates where the data lives."""
