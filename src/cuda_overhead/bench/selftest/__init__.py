"""Showing that the harness finds delays of known length."""
