"""Write the list of unsupported functions, which is the last section of docs/drivers.md.

python scripts/list_unsupported.py
"""

import re
import sys
from collections import defaultdict
from importlib.metadata import distribution
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.dont_write_bytecode = True  # a new file in cpp/ would make the build look out of date
sys.path += [str(ROOT / "cpp" / name) for name in ("host_driver", "host_runtime")]

from generate import wrappers  # noqa: E402
from generate_runtime import served  # noqa: E402
from headers import read_entries  # noqa: E402

PAGE = ROOT / "docs" / "drivers.md"
HEADING = "## Unsupported functions\n"
WHY = {
    "graphics and other APIs": r"GL|VDPAU|Graphics|External|NvSci|Cig|Luid",
    "other processes or devices": r"Ipc|Shareable|portPointer|Multicast|MultiDevice|P2P|Peer|Fabric"
    r"|Clique|Endpoint|RDMA|HandleForAddressRange",
    "texture and surface references, which CUDA 12 removed": r"TexRef|SurfRef",
    "a running kernel": r"Conditional|Coredump|UnifiedFunction|Decompress|Checkpoint",
    "sparse and planar arrays": r"Sparse|MemoryRequirements|MapArray|GetPlane",
    "not written": "",
}


def table(names: set[str]) -> str:
    groups = defaultdict(list)
    for name in sorted(names):
        groups[next(why for why, part in WHY.items() if re.search(part, name))].append(name)
    rows = (f"| {why} | {', '.join(groups[why])} |\n" for why in WHY if groups[why])
    return f"| it is about | functions |\n| --- | --- |\n{''.join(rows)}"


def page() -> str:
    runtime = distribution("nvidia-cuda-runtime")
    headers = Path(str(runtime.locate_file("nvidia/cu13/include")))
    entries, bodies = read_entries(headers), wrappers(timed=False)
    driver = {entry.name for entry in entries}
    lacking = driver - {entry.name for entry in entries if entry.body in bodies}
    text = (headers / "cuda_runtime_api.h").read_text("utf-8")
    declared = set(re.findall(r"extern __host__.* cudaError_t CUDARTAPI (cuda\w+)\(", text))
    bodies_of_runtime, forwarded = served()
    absent = declared - bodies_of_runtime - forwarded.keys()
    before = PAGE.read_text("utf-8").partition(HEADING)[0]
    return f"""{before}{HEADING}
These return "not supported" on the [host driver](#the-host-driver), and `exec` names each one that
a program calls. `python scripts/list_unsupported.py` writes this section, here from the
headers of CUDA {runtime.version.rpartition(".")[0]}.

### Driver: {len(lacking)} of {len(driver)}

{table(lacking)}
### Runtime: {len(absent)} of {len(declared)}

{table(absent)}"""


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
