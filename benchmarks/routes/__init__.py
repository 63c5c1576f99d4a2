"""The same operations by other routes than cuda.bindings, for `run --via`."""
