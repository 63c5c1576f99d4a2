"""Write the host driver's entry points and lookup tables from NVIDIA's installed headers.

Usage: generate.py COMPILER HEADER_FOLDER OUTPUT BODY_FILE...
"""

import re
import sys
from pathlib import Path

sys.dont_write_bytecode = True  # a new file here would make the build look out of date

from headers import Entry, read_declarations, read_entries  # noqa: E402

BODY = re.compile(r"^inline CUresult (cu\w+)\(", re.MULTILINE)
# These are not const, yet the caller fills them in.
INPUTS = {("cuMemRangeGetAttributes", "data"), ("cuMemRangeGetAttributes", "dataSizes")}


def outputs_only(entry: Entry, words: set[str]) -> tuple[list[str], list[str]]:
    """Declare the parameters of a function with no body, and name those that it may write.

    OpenGL, EGL and VDPAU types are not in cuda.h. All but one struct are passed as a word is.
    """
    declared, outputs = [], []
    for kind, name in entry.parameters:
        known = set(re.findall(r"\w+", kind)) <= words
        if not known and kind.startswith("CU") and "*" not in kind:
            break  # where the later parameters lie depends on this one's size
        written = kind.endswith("*") and not re.search(r"const[^*]*\*$", kind)
        if known and written and (entry.name, name) not in INPUTS:
            outputs.append(name)
        declared.append(f"{kind if known else 'uintptr_t'} {name if name in outputs else ''}")
    return declared, outputs


def define(entry: Entry, bodies: set[str], words: set[str]) -> str:
    """Define an entry point. Its assembler name avoids the renaming macros of cuda.h."""
    if entry.body in bodies:
        declared = [" ".join(parameter) for parameter in entry.parameters]
        names, function = [name for _, name in entry.parameters], f"enter<&api::{entry.body}>"
    else:
        (declared, names), function = outputs_only(entry, words), "without_body"
    site = f'Site{{"{entry.name}", "{entry.symbol}", "{" ".join(names)}"}}'
    head = f"CUresult entry_{entry.symbol}({', '.join(declared)})"
    call = f"{function}({', '.join([site, *names])})"
    return f'EXPORT {head} __asm__("{entry.symbol}");\n{head} {{ return {call}; }}'


def generate(compiler: str, headers: Path, body_files: list[Path]) -> str:
    entries, cuda = read_entries(headers), read_declarations(compiler, headers)
    bodies = {name for file in body_files for name in BODY.findall(file.read_text("utf-8"))}
    if unknown := bodies - {entry.body for entry in entries}:
        sys.exit(f"cudaTypedefs.h lacks {', '.join(sorted(unknown))}. Use CUDA 13 headers.")
    return "\n".join(
        [
            *(f'#include "api/{file.name}"' for file in body_files),
            "namespace host {",
            *(
                f"template <> inline const {enum} kFirstMember<{enum}> = {member};"
                for enum, member in cuda.first_members.items()
            ),
            *(define(e, bodies, cuda.words) for e in {e.symbol: e for e in entries}.values()),
            "const std::vector<Symbol> kSymbols = {",
            *(
                f'  {{"{e.name}", {e.version}, {str(bool(e.stream_suffix)).lower()}, '
                f"reinterpret_cast<void*>(&entry_{e.symbol})}},"
                for e in entries
            ),
            "};",
            "inline const char* status_name(int status) { switch (status) {",
            *(f'  case {code}: return "{name}";' for name, code in cuda.statuses),
            "  default: return nullptr;\n}}",
            "}  // namespace host\n",
        ]
    )


if __name__ == "__main__":
    folder, output, *files = map(Path, sys.argv[2:])
    output.write_text(generate(sys.argv[1], folder, files), "utf-8")
