"""Plain values that pass between the steps. Nothing in them is a row value or a secret."""
