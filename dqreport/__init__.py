"""Data quality monitoring from notebooks."""
