"""Case files that `selftest` runs."""
