"""Records as tables and charts."""
