"""Estimates, intervals and verdicts. Nothing here touches a file or a terminal."""
