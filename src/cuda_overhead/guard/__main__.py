"""Puts back the files of runs that were killed. A keeper runs this when it finds us gone."""

from cuda_overhead.guard.recovery import recover

recover()
