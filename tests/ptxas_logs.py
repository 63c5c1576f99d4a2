"""Output of ptxas that the tests of several commands read."""

NEW_LOG = """ptxas info    : Compiling entry function 'spills' for 'sm_80'
ptxas info    : Function properties for spills
ptxas         .     96 bytes stack frame, 88 bytes spill stores, 92 bytes spill loads
ptxas info    : Function properties for helper
    1 bytes stack frame, 2 bytes spill stores, 3 bytes spill loads
ptxas info    : Used 128 registers, used 1 barriers, 360 bytes cmem[0]
"""
