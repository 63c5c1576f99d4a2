"""How either sweep ends."""

from cuda_overhead.output import Document, show
from cuda_overhead.support.errors import MeasurementError


def show_sweep(document: Document, format_name: str) -> int:
    """Show the rows, and then fail if one of them did."""
    show(document, format_name)
    if any(record["status"] == "failed" for record in document.records):
        raise MeasurementError("some steps failed. The rest are saved; run again to retry these.")
    return 0
