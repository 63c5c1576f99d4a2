"""Theoretical occupancy, with the default cache settings and no dynamic shared memory.

The limits are those of NVIDIA's cuda_occupancy.h and CCCL's arch_traits.h; tests compare with both.
"""

import re
from typing import NamedTuple

_WARP, _REGISTERS, _PARTITIONS, _REGISTER_UNIT = 32, 65536, 4, 256


class Multiprocessor(NamedTuple):
    threads: int
    blocks: int
    shared_kib: int
    barriers_per_block: int = 0  # for each block that it can hold; 0 where they set no limit


MULTIPROCESSORS = {
    50: Multiprocessor(2048, 32, 64),
    52: Multiprocessor(2048, 32, 96),
    61: Multiprocessor(2048, 32, 96),
    70: Multiprocessor(2048, 32, 96),
    75: Multiprocessor(1024, 16, 64),
    80: Multiprocessor(2048, 32, 164),
    86: Multiprocessor(1536, 16, 100),
    87: Multiprocessor(1536, 16, 164),
    88: Multiprocessor(1536, 16, 100),
    89: Multiprocessor(1536, 24, 100),
    90: Multiprocessor(2048, 32, 228, 2),
    100: Multiprocessor(2048, 32, 228, 2),
    101: Multiprocessor(1536, 24, 228, 1),  # CUDA 13 calls it 110
    103: Multiprocessor(2048, 32, 228, 1),  # headers before CUDA 13.3 give it 2 barriers
    107: Multiprocessor(1024, 16, 228, 1),
    110: Multiprocessor(1536, 24, 228, 1),
    120: Multiprocessor(1536, 24, 100, 1),
    121: Multiprocessor(1536, 24, 100, 1),
}


class Occupancy(NamedTuple):
    share: float
    blocks: int
    limited_by: list[str]


def capability(arch: str) -> int:
    """90 for sm_90 and sm_90a."""
    return int(re.sub(r"\D", "", arch) or 0)


def _units(amount: int, unit: int) -> int:
    return -(-amount // unit)


def occupancy(
    number: int, block_size: int, registers: int, shared: int, barriers: int
) -> Occupancy | None:
    """None for an architecture whose limits are unknown."""
    if not (sm := MULTIPROCESSORS.get(number)):
        return None
    warps = _units(block_size, _WARP)
    reserved = 1024 if number >= 80 else 0
    limits = {"warps": sm.threads // _WARP // warps, "blocks": sm.blocks}
    if registers:
        # A warp takes its registers from one of the four partitions.
        per_warp = _units(registers * _WARP, _REGISTER_UNIT) * _REGISTER_UNIT
        limits["registers"] = _REGISTERS // _PARTITIONS // per_warp * _PARTITIONS // warps
    if shared + reserved:
        unit = 128 if number >= 80 else 256
        per_block = _units(shared + reserved, unit) * unit
        limits["shared memory"] = sm.shared_kib * 1024 // per_block if shared <= 48 * 1024 else 0
    if barriers and sm.barriers_per_block:
        limits["barriers"] = sm.blocks * sm.barriers_per_block // barriers
    blocks = min(limits.values())
    reasons = [name for name, limit in limits.items() if limit == blocks]
    return Occupancy(blocks * warps * _WARP / sm.threads, blocks, reasons)
