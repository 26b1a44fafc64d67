"""One program for each tool. Each does the work that its arguments name, and prints the answer as JSON."""
