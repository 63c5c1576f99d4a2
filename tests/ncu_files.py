"""Small CSV files in ncu's long form."""

HEADER = (
    '"ID","Process ID","Kernel Name","Block Size","Grid Size","Metric Name","Metric '
    'Unit","Metric Value"\n'
)


def long_form(*launches, sms="80", warps="32"):
    """Each launch is a kernel, a grid of blocks of 256, its microseconds and its occupancy."""
    text = HEADER
    for number, (kernel, grid, duration, occupancy) in enumerate(launches):
        metrics = [("Duration", "usecond", duration), ("Theoretical Occupancy", "%", occupancy)]
        metrics += [("# SMs", "SM", sms), ("Theoretical Active Warps per SM", "warp", warps)]
        for cells in (cells for cells in metrics if cells[2]):
            row = (number, 1, kernel, "(256, 1, 1)", f"({grid}, 1, 1)", *cells)
            text += ",".join(f'"{cell}"' for cell in row) + "\n"
    return text
