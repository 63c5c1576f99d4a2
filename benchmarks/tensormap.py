"""Tensor map descriptors over a 1 MiB allocation."""

from cuda.bindings import driver

from cuda_overhead.bench.cases import Bench, Status, case


def u64(*values: int) -> tuple[object, ...]:
    return tuple(map(driver.cuuint64_t, values))


def u32(*values: int) -> tuple[object, ...]:
    return tuple(map(driver.cuuint32_t, values))


def plain_layout() -> tuple[int, int, int, int]:
    """No interleave, swizzle, L2 promotion or fill."""
    return (
        driver.CUtensorMapInterleave.CU_TENSOR_MAP_INTERLEAVE_NONE,
        driver.CUtensorMapSwizzle.CU_TENSOR_MAP_SWIZZLE_NONE,
        driver.CUtensorMapL2promotion.CU_TENSOR_MAP_L2_PROMOTION_NONE,
        driver.CUtensorMapFloatOOBfill.CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
    )


@case(calls=["cuTensorMapEncodeTiled"], capability=(9, 0))
def tensor_map_encode_tiled(bench: Bench) -> Status:
    address, encode = int(bench.memory(1 << 20)), driver.cuTensorMapEncodeTiled
    dtype = driver.CUtensorMapDataType.CU_TENSOR_MAP_DATA_TYPE_FLOAT32
    shape, strides, box, steps = u64(128, 128), u64(512), u32(64, 64), u32(1, 1)
    interleave, swizzle, l2, fill = plain_layout()
    for _ in bench.loop():
        status = encode(
            dtype, 2, address, shape, strides, box, steps, interleave, swizzle, l2, fill
        )
    return status


@case(calls=["cuTensorMapEncodeIm2col"], capability=(9, 0))
def tensor_map_encode_im2col(bench: Bench) -> Status:
    address, encode = int(bench.memory(1 << 20)), driver.cuTensorMapEncodeIm2col
    dtype = driver.CUtensorMapDataType.CU_TENSOR_MAP_DATA_TYPE_FLOAT16
    shape, strides, corner, steps = u64(32, 64, 64), u64(64, 4096), (0,), u32(1, 1, 1)
    interleave, swizzle, l2, fill = plain_layout()
    for _ in bench.loop():
        status = encode(
            dtype, 3, address, shape, strides, corner, corner, 32, 32, steps,
            interleave, swizzle, l2, fill,
        )  # fmt: skip
    return status


@case(calls=["cuTensorMapEncodeIm2colWide"], capability=(10, 0))
def tensor_map_encode_im2col_wide(bench: Bench) -> Status:
    address, encode = int(bench.memory(1 << 20)), driver.cuTensorMapEncodeIm2colWide
    dtype = driver.CUtensorMapDataType.CU_TENSOR_MAP_DATA_TYPE_FLOAT16
    shape, strides, steps = u64(32, 64, 64), u64(64, 4096), u32(1, 1, 1)
    interleave, _swizzle, l2, fill = plain_layout()
    mode = driver.CUtensorMapIm2ColWideMode.CU_TENSOR_MAP_IM2COL_WIDE_MODE_W
    swizzle = driver.CUtensorMapSwizzle.CU_TENSOR_MAP_SWIZZLE_128B
    for _ in bench.loop():
        status = encode(
            dtype, 3, address, shape, strides, 0, 0, 32, 32, steps,
            interleave, mode, swizzle, l2, fill,
        )  # fmt: skip
    return status
