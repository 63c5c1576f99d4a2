"""`sweep`: its commands."""

EXAMPLE = "cuda-overhead sweep versions results/versions.csv 12.9.4 13.0.3 13.5.1 -b core"
COMMANDS = {
    "versions": "Measure each case in each release of cuda-bindings.",
    "arch": "Compile kernels, or build and profile a program, for each compute capability.",
}
