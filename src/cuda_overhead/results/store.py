"""Where a run's files go."""

import gzip
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from cuda_overhead.errors import InputError, MeasurementError
from cuda_overhead.protocol import SIDES, Side
from cuda_overhead.results.append import appended, require_same_setting
from cuda_overhead.results.model import Metadata, Result
from cuda_overhead.results.read import load
from cuda_overhead.results.safe import (
    exclusive,
    replace_files,
    require_writable,
    uninterrupted,
    write_together,
)
from cuda_overhead.results.write import to_json


@dataclass(frozen=True)
class Store:
    folder: Path
    single_file: Path | None = None  # for a run of one side
    append_to: Path | None = None

    def path(self, side: Side) -> Path:
        return self.folder / (self.single_file or f"results-{side}.json")

    def require_writable(self, sides: tuple[Side, ...]) -> None:
        for path in (*self._replaced(sides).values(), *self._extended(sides).values()):
            require_writable(path)
        if sides == SIDES:
            require_writable(self.folder / "results" / "runs" / "trial")

    def require_appendable(
        self, facts: Mapping[Side, Metadata], hashes: Mapping[str, str | None]
    ) -> None:
        for side, path in self._extended(tuple(facts)).items():
            if path.exists():
                require_same_setting(path, load(path), facts[side], hashes)

    def _replaced(self, sides: tuple[Side, ...]) -> dict[Side, Path]:
        if self.append_to and not self.single_file:
            return {}
        extended = [path.resolve() for path in self._extended(sides).values()]
        return {s: self.path(s) for s in sides if self.path(s).resolve() not in extended}

    def _extended(self, sides: tuple[Side, ...]) -> dict[Side, Path]:
        """Of two sides, the file takes the one in its name, else Python. The other goes beside."""
        if not self.append_to:
            return {}
        path = self.folder / self.append_to
        if len(sides) == 1:
            return {sides[0]: path}
        for named, other in (SIDES[::-1], SIDES):
            if named in path.name:
                return {named: path, other: path.with_name(other.join(path.name.rsplit(named, 1)))}
        return {"python": path, "cpp": _marked(path, "cpp")}

    def save(self, results: Mapping[Side, Result]) -> list[list[Path]]:
        """Write each side that has a measurement, and return each set of files written.

        A partial run never replaces a whole one, nor is it added to one.
        """
        sides, partial = tuple(results), any("partial" in r.metadata for r in results.values())
        results = {side: result for side, result in results.items() if result.series}
        batches = [self._replaced(sides)]
        if partial:
            batches = [{side: _marked(self.path(side), "partial") for side in sides}]
        elif len(results) == len(SIDES):
            # A later run of one side replaces half of the pair, so the pair is also kept whole.
            name = f"{datetime.now():%Y%m%d-%H%M%S}-{results['cpp'].metadata['run_id']}"
            kept = self.folder / "results" / "runs" / name
            batches.insert(0, {side: kept / self.path(side).name for side in sides})
        written, place = [], self.folder
        try:
            with uninterrupted():
                for batch in batches:
                    if files := {
                        batch[s]: _encode(r, batch[s]) for s, r in results.items() if batch
                    }:
                        place = next(iter(files)).parent
                        write_together(files)
                        written.append(list(files))
                if self.append_to and results and not partial:
                    extended = self._extended(sides)
                    written.append(_extend({extended[s]: r for s, r in results.items()}))
        except (OSError, InputError) as error:
            cause = f"cannot save the results in {place} ({getattr(error, 'strerror', error)})"
            files = {self.path(s): _encode(r, self.path(s)) for s, r in results.items()}
            raise MeasurementError(
                f"{cause}. Earlier results are untouched. {_rescue(files)}"
            ) from None
        return written[::-1]


def _marked(path: Path, mark: str) -> Path:
    stem, json, rest = path.name.partition(".json")
    return path.with_name(f"{stem}.{mark}{json}{rest}")


def _extend(results: Mapping[Path, Result]) -> list[Path]:
    """The files are read under the lock, so that no other run's rounds are lost."""
    (folder := next(iter(results)).parent).mkdir(parents=True, exist_ok=True)
    with exclusive(folder):
        whole = {p: appended(p, load(p), new) if p.exists() else new for p, new in results.items()}
        replace_files({path: _encode(result, path) for path, result in whole.items()})
    return list(results)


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
