"""Diffs of two tables, and of two builds of a dbt project."""
