"""Where a run's files go."""

import gzip
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from cuda_overhead.errors import MeasurementError
from cuda_overhead.protocol import SIDES, Side
from cuda_overhead.results.model import Result
from cuda_overhead.results.safe import require_writable, write_together
from cuda_overhead.results.write import to_json


@dataclass(frozen=True)
class Store:
    folder: Path
    single_file: Path | None = None  # for a run of one side

    def path(self, side: Side, partial: bool = False) -> Path:
        path = self.folder / (self.single_file or f"results-{side}.json")
        if not partial:
            return path
        stem, json, rest = path.name.partition(".json")
        return path.with_name(f"{stem}.partial{json}{rest}")

    def require_writable(self, sides: tuple[Side, ...]) -> None:
        for side in sides:
            require_writable(self.path(side))
        if sides == SIDES:
            require_writable(self.folder / "results" / "runs" / "trial")

    def save(self, results: Mapping[Side, Result]) -> list[list[Path]]:
        """Write each side that has a measurement, and return each set of files written.

        A partial run never replaces a whole one.
        """
        partial = any("partial" in result.metadata for result in results.values())
        files = {
            (path := self.path(side, partial)): _encode(result, path)
            for side, result in results.items()
            if result.series
        }
        batches = [files] if files else []
        if len(files) == len(SIDES) and not partial:
            # A later run of one side replaces half of the pair, so the pair is also kept whole.
            name = f"{datetime.now():%Y%m%d-%H%M%S}-{results['cpp'].metadata['run_id']}"
            kept = self.folder / "results" / "runs" / name
            batches.insert(0, {kept / path.name: data for path, data in files.items()})
        try:
            for batch in batches:
                write_together(batch)
        except OSError as error:
            raise MeasurementError(
                f"cannot save the results in {next(iter(files)).parent} ({error.strerror}). "
                f"Earlier results are untouched. {_rescue(files)}"
            ) from None
        return [list(batch) for batch in reversed(batches)]


def _encode(result: Result, path: Path) -> bytes:
    data = to_json(result)
    return gzip.compress(data) if path.suffix == ".gz" else data  # pyperf goes by the name


def _rescue(files: Mapping[Path, bytes]) -> str:
    try:
        folder = Path(tempfile.mkdtemp(prefix="cuda-overhead-"))
        write_together({folder / path.name: data for path, data in files.items()})
    except OSError:
        return "Free some space, or choose another place with --output-dir."
    return f"This run's files are in {folder}."
