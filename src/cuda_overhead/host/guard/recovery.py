"""Putting back the files of runs that were killed."""

import os
import socket
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

from cuda_overhead.host.guard.journal import FORMAT, OwnedJournal, journals_locked
from cuda_overhead.host.guard.places import journal_folders, journals_folder
from cuda_overhead.host.guard.restore import discard, settle
from cuda_overhead.host.guard.sentences import describe
from cuda_overhead.support.escaping import printable
from cuda_overhead.support.signals import uninterrupted

_SECOND_NS = 10**9
# Locks may not reach from one machine to another, so there only a silent heartbeat tells.
_SILENCE_ELSEWHERE_NS = 60 * _SECOND_NS


def _say(line: str) -> None:
    with suppress(OSError):  # the terminal may be gone
        print(printable(line), file=sys.stderr)


def _recover(folder: Path) -> None:
    try:
        journal = OwnedJournal(folder)
    except (BlockingIOError, PermissionError, FileNotFoundError):
        return  # its run is going, or is another user's, or has just ended
    with closing(journal):
        status = journal.file.stat()
        if status.st_uid != os.geteuid():
            return
        journal.read()
        header = journal.header
        last_ns = status.st_mtime_ns
        if not header:
            discard(journal)
            return
        if header["format"] != FORMAT:
            _say(f"warning: {folder} has a killed run's files. Upgrade cuda-overhead to get them.")
            return
        is_elsewhere = header["host"] != socket.gethostname()
        if is_elsewhere and time.time_ns() - last_ns < _SILENCE_ELSEWHERE_NS:
            return
        stores = {entry.store for entry in journal.entries.values() if entry.is_file}
        if missing := sorted(store for store in stores if not os.path.isdir(store)):
            _say(
                f"warning: a killed run's files cannot be put back while {missing[0]} is missing. "
                f"Mount its disk, or delete {folder} to give them up."
            )
            return
        with journal.heartbeat():
            lifetime = range(header["started_ns"] - _SECOND_NS, last_ns + _SECOND_NS)
            restored = settle(journal, False, lifetime)
    for problem in restored.problems:
        _say(f"warning: {problem}")
    if sentence := describe(restored, header["folder"], f"A run in {header['folder']} was killed"):
        _say(sentence)


def recover() -> None:
    try:
        # With the lock held throughout, no command starts while another is putting files back.
        with journals_locked(), uninterrupted():
            for folder in journal_folders():
                try:
                    _recover(folder)
                except (ValueError, KeyError, TypeError):
                    _say(
                        f"warning: the journal in {folder} is damaged. Take what it holds by hand."
                    )
    except OSError as error:
        _say(f"warning: the journals in {journals_folder()} cannot be used ({error.strerror}).")
