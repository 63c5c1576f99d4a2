"""The checks that users can run for themselves: verify, selftest and doctor."""
