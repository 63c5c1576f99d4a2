"""Sweeps that fill a CSV database, a step at a time."""
