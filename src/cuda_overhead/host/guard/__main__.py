"""Puts back the files of runs that were killed. It is run as soon as a command is gone."""

from cuda_overhead.host.guard.recovery import recover

recover()
