"""The overhead of each case in each release."""
