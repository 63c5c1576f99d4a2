"""The commands. Each is a module with EXAMPLE, Options and `execute(options)`.

`execute` returns the exit status, and imports its work itself so that --help is quick. With
TAKES_SETTINGS, the keys of [tool.cuda-overhead] stand in for the flags. A group of commands is a
package with EXAMPLE and COMMANDS of its own.
"""

EXAMPLE = "cuda-overhead run --fast"
COMMANDS = {
    "run": "Measure the cases, print the verdicts and write the result files.",
    "compare": "Print the verdicts from two result files.",
    "exec": "Run any command on the host driver, with no GPU. The command goes after --.",
    "profile": "Show where a program's host time goes, and what to do. A command goes after --.",
    "explain": "Say where the instructions of a case go, and what changed between releases.",
    "census": "Time every function of cuda.bindings.driver under the host driver.",
    "diff": "Say which cases got slower or faster between two revisions, releases or results.",
    "sweep": "Fill a CSV database, a release or an architecture at a time.",
    "trace": "Show where the time goes, with Nsight Systems.",
    "kernels": "Show each kernel's registers, shared memory, spills and occupancy.",
    "ncu": "Give each kernel's throughput and latency from a profile of Nsight Compute.",
    "report": "Make one HTML page from results, profiles, a census, diffs, sweeps and traces.",
    "verify": "Show that each case and its C++ twin make the same calls, with the same arguments.",
    "selftest": "Show that the harness recovers delays of known length on this machine.",
    "doctor": "Say which driver and tools would be used, and how noisy the machine is.",
}
