"""Write the host driver's entry points and lookup tables from NVIDIA's installed headers.

Usage: generate.py COMPILER HEADER_FOLDER OUTPUT_FOLDER
"""

import re
import sys
from pathlib import Path

sys.dont_write_bytecode = True  # a new file here would make the build look out of date

from headers import Declarations, Entry, read_declarations, read_entries  # noqa: E402

HERE = Path(__file__).parent
BODY = re.compile(r"^(?:inline CUresult|void) (cu\w+)\(", re.MULTILINE)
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


def bodies_in(*patterns: str) -> set[str]:
    files = (file for pattern in patterns for file in HERE.glob(pattern))
    return {name for file in files for name in BODY.findall(file.read_text("utf-8"))}


def wrappers(timed: bool) -> dict[str, str]:
    """What each function that has a body is entered by."""
    found = dict.fromkeys(bodies_in("timed/*.hpp" if timed else "api/*.cpp"), "enter")
    if timed:
        text = (HERE / "timed/without_effect.txt").read_text("utf-8")
        found |= dict.fromkeys(re.findall(r"\bcu\w+", text), "without_effect")
    return found | dict.fromkeys(bodies_in("startup.hpp"), "look_up")


def define(entry: Entry, wrapper: str | None, words: set[str]) -> str:
    """Define an entry point. Its assembler name avoids the renaming macros of cuda.h."""
    if wrapper == "without_effect":
        declared, names, function = [kind for kind, _ in entry.parameters], [], wrapper
    elif wrapper:
        declared = [" ".join(parameter) for parameter in entry.parameters]
        names, function = [name for _, name in entry.parameters], f"{wrapper}<&api::{entry.body}>"
    else:
        (declared, names), function = outputs_only(entry, words), "without_body"
    per_thread = str(bool(entry.stream_suffix)).lower()
    site = f'Site site{{"{entry.name}", "{entry.symbol}", "{" ".join(names)}", {per_thread}}}'
    head = f"CUresult entry_{entry.symbol}({', '.join(declared)})"
    call = f"{function}({', '.join(['site', *names])})"
    body = f"{{ static constexpr {site}; return {call}; }}"
    return f'EXPORT {head} __asm__("{entry.symbol}");\n{head} {body}'


def declare(entries: list[Entry]) -> list[str]:
    """The full bodies take the headers' parameters, or else they do not link."""
    bodies = bodies_in("api/*.cpp")
    own = {entry.body: entry for entry in entries if entry.body in bodies}
    return [
        '#pragma once\n#include "state/streams.hpp"',
        *(f"#undef {name}" for name in sorted({entry.name for entry in entries})),
        "namespace host::api {",
        *(f"void {name}({', '.join(k for k, _ in e.parameters)});" for name, e in own.items()),
        "}",
    ]


def switch(name: str, texts: dict[str, str]) -> list[str]:
    cases = (f'  case {code}: return "{text}";' for code, text in texts.items())
    return [
        f"inline const char* {name}(int status) {{ switch (status) {{",
        *cases,
        "} return {}; }",
    ]


def entry_points(entries: list[Entry], cuda: Declarations, timed: bool) -> list[str]:
    files = ["timed/memory.hpp", "timed/work.hpp"] if timed else ["bodies.inc", "state/entry.hpp"]
    entered, members = wrappers(timed), cuda.first_members if timed else {}
    names = {code: name for name, code in cuda.statuses}
    texts = {c: n.removeprefix("CUDA_ERROR_").replace("_", " ").lower() for c, n in names.items()}
    return [
        *(f'#include "{file}"' for file in files),
        "namespace host {",
        *(f"template <> inline const {e} kFirstMember<{e}> = {m};" for e, m in members.items()),
        *(
            define(e, entered.get(e.body), cuda.words)
            for e in {e.symbol: e for e in entries}.values()
        ),
        "const std::vector<Symbol> kSymbols = {",
        *(
            f'  {{"{e.name}", {e.version}, {str(bool(e.stream_suffix)).lower()}, '
            f"reinterpret_cast<void*>(&entry_{e.symbol})}},"
            for e in entries
        ),
        "};",
        *switch("status_name", names),
        *switch("status_text", texts | {"0": "no error"}),
        "}  // namespace host",
    ]


def generate(compiler: str, headers: Path, folder: Path) -> None:
    entries, cuda = read_entries(headers), read_declarations(compiler, headers)
    if not any(entry.version >= 13000 for entry in entries):
        sys.exit(f"The headers in {headers} are older than CUDA 13. Use newer ones.")
    for name, lines in {
        "bodies.inc": declare(entries),
        "timed.inc": entry_points(entries, cuda, timed=True),
        "full.inc": entry_points(entries, cuda, timed=False),
    }.items():
        (folder / name).write_text("\n".join([*lines, ""]), "utf-8")


if __name__ == "__main__":
    generate(sys.argv[1], *map(Path, sys.argv[2:4]))
