"""Comparing releases and commits of cuda.bindings, each in an environment of its own."""
