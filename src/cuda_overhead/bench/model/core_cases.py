"""The 45 core cases. Their IDs and workloads match NVIDIA's cuda.bindings latency suite."""

# The number of calls in an iteration is here because that suite's files do not record it.
_CALLS_BY_AREA = {
    "ctx_device": {
        "ctx_get_current": 1, "ctx_set_current": 1, "ctx_get_device": 1, "device_get": 1,
        "device_get_attribute": 1, "device_primary_ctx_retain": 2,
    },
    "enum": {
        "curesult_construction": 0, "curesult_member_access": 0, "device_attribute_construction": 0,
    },
    "event": {
        "event_create_destroy": 2, "event_record": 1, "event_query": 1, "event_synchronize": 1,
    },
    "launch": {
        "launch_empty_kernel": 1, "launch_small_kernel": 1, "launch_16_args": 1,
        "launch_256_args": 1, "launch_512_args": 1, "launch_16_args_pre_packed": 1,
        "launch_512_args_pre_packed": 1, "launch_512_bools": 1, "launch_512_ints": 1,
        "launch_512_doubles": 1, "launch_512_bytes": 1, "launch_512_longlongs": 1,
        "launch_2048b": 1,
    },
    "memory": {
        "mem_alloc_free": 2, "mem_alloc_async_free_async": 2, "memcpy_htod": 1, "memcpy_dtoh": 1,
        "memcpy_dtod": 1,
    },
    "module": {"module_load_unload": 2, "module_get_function": 1, "func_get_attribute": 1},
    "nvrtc": {
        "nvrtc_create_program": 2, "nvrtc_create_program_100_headers": 2,
        "nvrtc_compile_program": 3,
    },
    "pointer_attributes": {"pointer_get_attribute": 1, "pointer_get_attributes": 1},
    "stream": {"stream_create_destroy": 2, "stream_query": 1, "stream_synchronize": 1},
    "tensormap": {
        "tensor_map_encode_tiled": 1, "tensor_map_encode_im2col": 1,
        "tensor_map_encode_im2col_wide": 1,
    },
}  # fmt: skip

CORE_CALLS = {
    f"{area}.{name}": calls
    for area, names in _CALLS_BY_AREA.items()
    for name, calls in names.items()
}
