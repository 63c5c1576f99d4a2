"""One HTML page that works offline, from any mix of our files."""
