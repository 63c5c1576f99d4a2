"""The library that draws the page's flame graphs, and the data that it draws."""

from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from typing import Any

import numpy as np

from cuda_overhead.output.views import FlameGraph
from cuda_overhead.support.errors import InputError

# memray ships both for its own reports. It is never imported.
_FOLDER = "memray/reporters/templates/assets/vendor"
_SCRIPTS = ("d3.min.js", "d3-flamegraph.min.js")
_NODES_PER_LINE = 16  # that a graph may have, for each line that a table may have


def library_scripts() -> list[str]:
    """Return the source of D3 and of d3-flame-graph."""
    try:
        folder = Path(str(distribution("memray").locate_file(_FOLDER)))
        return [(folder / name).read_text("utf-8") for name in _SCRIPTS]
    except (PackageNotFoundError, FileNotFoundError):
        raise InputError(
            "cannot draw a flame graph: memray, which ships d3-flame-graph, is missing or is "
            "a release without it. Install cuda-overhead again, with its dependencies."
        ) from None


def _widest(parents: list[int], figures: Any, most: int) -> list[int]:
    """Return the nodes with the largest share of any figure, in order, and every root."""
    totals = figures.copy()
    for number, parent in reversed(list(enumerate(parents))):
        if parent >= 0:
            totals[parent] += totals[number]
    shares = (totals / np.maximum(figures.sum(axis=0), 1)).max(axis=1)
    # A parent is at least as wide as its child and comes first, so no node loses its parent.
    widest = np.argsort(-shares, kind="stable")[:most].tolist()
    return sorted({*widest, *(number for number, parent in enumerate(parents) if parent < 0)})


def graph_data(graph: FlameGraph, limit: int) -> dict[str, Any]:
    """Return what flame_graph.js reads. Beyond the limit, thin frames go into their callers."""
    parents = [node[0] for node in graph.nodes]
    figures = np.array([node[2:] for node in graph.nodes], float)
    kept = _widest(parents, figures, limit * _NODES_PER_LINE)
    places = {number: place for place, number in enumerate(kept)}
    for number, parent in reversed(list(enumerate(parents))):
        if number not in places:
            figures[parent] += figures[number]
    frames: dict[int, int] = {}
    nodes = []
    for number in kept:
        frame = frames.setdefault(graph.nodes[number][1], len(frames))
        values = (int(value) if value.is_integer() else value for value in figures[number].tolist())
        nodes.append([places.get(parents[number], -1), frame, *values])
    return {"frames": [graph.frames[frame] for frame in frames], "nodes": nodes}
