"""Kernels in Python that do nothing, for the frameworks that compile such functions."""

from collections.abc import Callable


def take_nothing():  # type: ignore[no-untyped-def]
    pass


def take_1(a):  # type: ignore[no-untyped-def]
    pass


def take_16(a, b, c, d, e, f, g, h, i, j, k, m, n, o, p, q):  # type: ignore[no-untyped-def]
    pass


# They have no annotations, since the compilers would read those as types.
EMPTY_KERNELS: dict[int, Callable[..., None]] = {0: take_nothing, 1: take_1, 16: take_16}
