"""Showing that a case and its twin make the same calls."""
