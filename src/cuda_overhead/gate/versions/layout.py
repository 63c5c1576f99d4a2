"""The columns of the database that `sweep versions` fills."""

from cuda_overhead.support.database import Layout

RATIOS = ("ratio", "ratio_low", "ratio_high")
_NUMBERS = ("overhead_ns", "low_ns", "high_ns", "python_ns", *RATIOS)
# A letter before each version and hash keeps a spreadsheet from making a date or number of it.
VERSIONS_LAYOUT = Layout(
    "versions-1",
    [
        "machine", "driver", "version", "case", "status", *_NUMBERS, "anchor", "source", "python",
        "processor", "date", "reason",
    ],
    frozenset(_NUMBERS),
    ("since", "changed", "why"),
)  # fmt: skip
