"""Where a run's files go."""

import gzip
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from cuda_overhead.bench.model import LANGUAGES, Form, Language, Metadata, Result
from cuda_overhead.bench.results.append import appended, require_same_setting
from cuda_overhead.bench.results.read import load, marked, partner_path
from cuda_overhead.bench.results.write import to_json
from cuda_overhead.support import safe_writes
from cuda_overhead.support.errors import InputError, MeasurementError
from cuda_overhead.support.signals import uninterrupted


@dataclass(frozen=True)
class Store:
    folder: Path
    single_file: Path | None = None  # for a run of one side
    append_to: Path | None = None

    def path(self, language: Language) -> Path:
        return self.folder / (self.single_file or f"results-{language}.json")

    def require_writable(self, languages: tuple[Language, ...]) -> None:
        paths = [*self._replaced(languages).values(), *self._extended(languages).values()]
        safe_writes.require_apart(paths)
        for path in paths:
            safe_writes.require_writable(path)
        if languages == LANGUAGES:
            safe_writes.require_writable(self.folder / "results" / "runs" / "trial")

    def require_appendable(
        self, facts: Mapping[Language, Metadata], hashes: Mapping[Form, str | None]
    ) -> None:
        for language, path in self._extended(tuple(facts)).items():
            if path.exists():
                require_same_setting(path, load(path), facts[language], hashes)

    def _replaced(self, languages: tuple[Language, ...]) -> dict[Language, Path]:
        if self.append_to and not self.single_file:
            return {}
        extended = [safe_writes.destination(path) for path in self._extended(languages).values()]
        return {
            s: self.path(s)
            for s in languages
            if safe_writes.destination(self.path(s)) not in extended
        }

    def _extended(self, languages: tuple[Language, ...]) -> dict[Language, Path]:
        """Of two sides, the file takes the one in its name, else Python. The other goes beside."""
        if not self.append_to:
            return {}
        path = self.folder / self.append_to
        if len(languages) == 1:
            return {languages[0]: path}
        named, other = (
            LANGUAGES if "cpp" in path.name and "python" not in path.name else LANGUAGES[::-1]
        )
        return {named: path, other: partner_path(path, named)}

    def save(self, results: Mapping[Language, Result]) -> list[list[Path]]:
        """Write each side that has a measurement, and return each set of files written.

        A partial run never replaces a whole one, nor is it added to one.
        """
        languages = tuple(results)
        partial = any("partial" in r.metadata for r in results.values())
        if "python" in results and not results["python"].series and not partial:
            return []  # the twins of cases that were all skipped would only break up a pair
        results = {language: result for language, result in results.items() if result.series}
        batches = [self._replaced(languages)]
        if partial:
            batches = [{language: marked(self.path(language), "partial") for language in languages}]
        elif len(results) == len(LANGUAGES):
            # A later run of one side replaces half of the pair, so the pair is also kept whole.
            name = f"{datetime.now():%Y%m%d-%H%M%S}-{results['cpp'].metadata['run_id']}"
            kept = self.folder / "results" / "runs" / name
            batches.insert(0, {language: kept / self.path(language).name for language in languages})
        written = []
        place = self.folder
        try:
            with uninterrupted():
                texts = {language: to_json(result) for language, result in results.items()}
                for batch in batches:
                    if files := {batch[s]: _packed(t, batch[s]) for s, t in texts.items() if batch}:
                        place = next(iter(files)).parent
                        safe_writes.write_together(files)
                        written.append(list(files))
                if self.append_to and results and not partial:
                    extended = self._extended(languages)
                    written.append(_extend({extended[s]: r for s, r in results.items()}))
        except (OSError, InputError) as error:
            cause = f"cannot save the results in {place} ({getattr(error, 'strerror', error)})"
            files = {self.path(s): _packed(to_json(r), self.path(s)) for s, r in results.items()}
            raise MeasurementError(
                f"{cause}. Earlier results are untouched. {_rescue(files)}"
            ) from None
        return written[::-1]


def _extend(results: Mapping[Path, Result]) -> list[Path]:
    """The files are read under the lock, so that no other run's rounds are lost."""
    with safe_writes.exclusive(results):
        whole = {p: appended(p, load(p), new) if p.exists() else new for p, new in results.items()}
        safe_writes.replace_files({path: _packed(to_json(r), path) for path, r in whole.items()})
    return list(results)


def _packed(data: bytes, path: Path) -> bytes:
    return gzip.compress(data) if path.suffix == ".gz" else data  # pyperf goes by the name


def _rescue(files: Mapping[Path, bytes]) -> str:
    try:
        folder = Path(tempfile.mkdtemp(prefix="cuda-overhead-"))
        safe_writes.write_together({folder / path.name: data for path, data in files.items()})
    except OSError:
        return "Free some space, or choose another place with --output-dir."
    return f"This run's files are in {folder}."
