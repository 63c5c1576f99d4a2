"""Timing every function of the bindings."""
