"""The cuda-overhead command line, from a checkout."""

import sys

try:
    from cuda_overhead.cli import main
except ModuleNotFoundError:
    print(
        "error: not installed. Use `pixi run python runner.py`, or `pip install .`", file=sys.stderr
    )
    sys.exit(2)

sys.exit(main())
