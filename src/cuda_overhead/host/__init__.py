"""Putting the host driver under a program: its libraries, its caches and the guard on its files."""
