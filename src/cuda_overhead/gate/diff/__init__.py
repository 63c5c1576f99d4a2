"""A comparison of BASE and HEAD."""
