"""Showing results as a table, Markdown, CSV or JSON."""
