"""Comparing revisions, releases and saved results, and failing a check on what changed."""
