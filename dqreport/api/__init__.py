"""What notebooks use: thin wrappers that join sources, checks, history and views."""
