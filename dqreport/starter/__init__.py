"""Starts a project: from your own files, or from the example."""
