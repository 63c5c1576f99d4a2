"""Where this interpreter keeps a thread's frames. It is found by looking, so any release serves."""

import ctypes
import sys
from collections.abc import Callable

_WORD = ctypes.sizeof(ctypes.c_void_p)
_FRAME_WORDS, _THREAD_WORDS, _CODE_WORDS = 12, 24, 24


def _word(address: int) -> int:
    return ctypes.c_size_t.from_address(address).value


def _offset(address: int, words: int, fits: Callable[[int], bool]) -> int:
    return next(at for at in range(0, words * _WORD, _WORD) if fits(_word(address + at)))


def find_layout() -> list[int]:
    """The fields of Layout, in cpp/profiler/frames.hpp."""
    ctypes.pythonapi.PyThreadState_Get.restype = ctypes.c_size_t
    thread, header = ctypes.pythonapi.PyThreadState_Get(), object.__basicsize__
    own, caller = sys._getframe(), sys._getframe(1)
    code = own.f_code
    filename = _offset(id(code), _CODE_WORDS, lambda word: word == id(code.co_filename))
    texts = filename, header, sys.getsizeof("") - 1
    if sys.version_info < (3, 11):  # frames are plain objects there
        return [24, -1, 24, 32, 96, 0, *texts]
    frame, outer = (_word(id(each) + header + _WORD) for each in (own, caller))
    # Each read below is made from this frame, so that the thread's state points at it.
    state = list((ctypes.c_size_t * _THREAD_WORDS).from_address(thread))
    if sys.version_info >= (3, 13):
        place = [state.index(frame) * _WORD, -1]
    else:
        place = [56, 8 if sys.version_info < (3, 12) else 0]
    first = type(code).__basicsize__
    return [
        *place,
        _offset(frame, _FRAME_WORDS, lambda word: word == outer),
        _offset(frame, _FRAME_WORDS, lambda word: word & ~7 == id(code)),
        _offset(frame, _FRAME_WORDS, lambda word: 0 <= word - id(code) - first < len(code.co_code)),
        first,
        *texts,
    ]
