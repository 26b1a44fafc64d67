"""Reads files as people save them, without repairing or hiding anything."""
