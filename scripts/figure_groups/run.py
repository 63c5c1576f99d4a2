"""How long a default run takes."""

from figure_groups import command, measured, table

SELECTIONS = {"all cases": [], "the core cases": ["-b", "core"]}


def run_times() -> str:
    rows = []
    for title, flags in SELECTIONS.items():
        done = command("run", "--driver=host", "-q", *flags)
        rows.append([title, f"{done.seconds:.0f} s"])
    return measured("run", table(["one default run of", "took"], rows))


FIGURES = {"run": run_times}
