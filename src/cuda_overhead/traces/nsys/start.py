"""The program that nsys starts. It sends the output to a file, and becomes the traced program.

This file runs by its path, and imports nothing of ours.
"""

import json
import os
import sys


def main() -> None:
    with open(sys.argv[1], encoding="ascii") as file:  # noqa: PTH123
        job = json.load(file)
    environment = dict(os.environ)
    if "LC_CTYPE" not in job["given"]:
        environment.pop("LC_CTYPE", None)  # Python set it
    for name, value in job["loader"].items():
        parts = [*value.split(":"), *environment.get(name, "").split(":")]
        environment[name] = ":".join(dict.fromkeys(filter(None, parts)))
    environment["CUDA_OVERHEAD_ENVIRONMENT"] = job["environment"]
    del environment["TMPDIR"]  # that one is nsys's. The program gets its own with the rest
    with open(job["started_with"], "wb") as record:  # noqa: PTH123
        for name, value in [*os.environ.items(), *environment.items()]:
            record.write(os.fsencode(f"{name}={value}\0"))
    log = os.open(job["log"], os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    os.dup2(log, 1)
    os.dup2(log, 2)
    os.execve(job["command"][0], job["command"], environment)


if __name__ == "__main__":
    main()
