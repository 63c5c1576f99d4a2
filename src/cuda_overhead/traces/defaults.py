"""The defaults of tracing. The help shows them, so this file imports nothing."""

ITERATIONS = 256  # of each side of a traced case
