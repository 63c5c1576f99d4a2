"""Which arms a round watches for pauses."""

from collections import Counter
from collections.abc import Collection, Mapping

from cuda_overhead.bench.model import ArmId
from cuda_overhead.stats.pauses import shows_pause, stall_share
from cuda_overhead.stats.series import Series


class Watchlist:
    """An arm gets its least number of watches, and more while most of them have shown a pause."""

    def __init__(self, least: Mapping[ArmId, float], with_twins: bool) -> None:
        self._least = dict(least)
        self._with_twins = with_twins
        self._watches = Counter[ArmId]()
        self._shown = Counter[ArmId]()

    def _is_suspect(self, arm: ArmId) -> bool:
        return 2 * self._shown[arm] > self._watches[arm]

    def due(self) -> Collection[ArmId]:
        """The arms to watch next.

        A twin joins once its case has paused twice, so that the driver's own pauses cancel.
        """
        suspects = list(filter(self._is_suspect, self._least))
        owed = [arm for arm, least in self._least.items() if self._watches[arm] < least]
        twins = [ArmId(arm.case, language="cpp") for arm in suspects if self._shown[arm] >= 2]
        return {*owed, *suspects, *(twins if self._with_twins else ())}

    def restart(self, arms: Collection[ArmId]) -> None:
        """Forget what the watches of these arms showed, and give each a watch at least."""
        for arm in arms:
            self._least.setdefault(arm, 1)
            self._watches[arm] = self._shown[arm] = 0

    def note(self, watched: Mapping[ArmId, Series]) -> None:
        """Count a round's watches. A pause in any environment keeps the arm watched in all."""
        stalls = stall_share(watched.values())
        shown = (arm for arm, series in watched.items() if shows_pause(series, stalls))
        self._watches.update({arm._replace(environment="") for arm in watched})
        self._shown.update({arm._replace(environment="") for arm in shown})
