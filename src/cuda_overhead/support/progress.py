"""How work tells of itself."""

from typing import Protocol


class Progress(Protocol):
    def begin(self, total: int, unit: str) -> None: ...
    def advance(self) -> None: ...
    def say(self, message: str) -> None: ...
    def warn(self, message: str) -> None: ...
    def detail(self, message: str) -> None: ...


class _Silent:
    def begin(self, *_: object) -> None:
        pass

    advance = say = warn = detail = begin


SILENT: Progress = _Silent()
