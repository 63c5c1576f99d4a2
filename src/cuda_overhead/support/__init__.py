"""Plumbing: errors, outside programs, git, text and the installation's own files."""
