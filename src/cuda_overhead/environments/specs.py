"""From a version, a wheel, a checkout or an interpreter to a way of starting workers."""

import os
import re
import shutil
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from cuda_overhead.environments.cache import InstallError, cached, content_hash, uv
from cuda_overhead.environments.checkout import build_wheel
from cuda_overhead.environments.kit import OWN_ABI, kit_for
from cuda_overhead.model import Launch
from cuda_overhead.support.errors import InputError
from cuda_overhead.support.files import first_bytes
from cuda_overhead.support.installation import cache_folder
from cuda_overhead.support.programs import run_to_end

Say = Callable[[str], None]
_NVRTC = {12: "nvidia-cuda-nvrtc-cu12>=12.9"}
# An editable install of ours in that environment would otherwise take the kit's place.
_KIT_FIRST = (
    "import sys; sys.meta_path[:] = (f for f in sys.meta_path if '_overhead' not in str(f)); "
)
_DESCRIBE = (
    "import sys, sysconfig; print(sys.version_info >= (3, 10), sysconfig.get_config_var('SOABI'))"
)


@dataclass(frozen=True)
class Environment:
    launch: Launch
    abi: str = OWN_ABI
    facts: Mapping[str, str] = field(default_factory=dict)


def release_named(spec: str) -> Version | None:
    with suppress(InvalidVersion):
        if len((found := Version(spec)).release) > 1 and not (found.local or found.epoch):
            return found
    return None


def is_result_file(spec: str) -> bool:
    path = Path(spec)
    if not path.is_file() or path.suffix == ".whl":
        return False
    return not first_bytes(path, 4).startswith((b"\x7fELF", b"#!"))


def environment_for(spec: str, launch: Launch, say: Say) -> Environment:
    path, abi = Path(spec).expanduser(), OWN_ABI
    facts: dict[str, str] = {}
    is_ours = True
    if (release := release_named(spec)) and not path.is_file():
        if any((path / name).exists() for name in ("cuda_bindings", "pyproject.toml", "setup.py")):
            raise InputError(
                f"{spec} is both a version and a checkout. Write ./{spec} for the folder."
            )
        python = _install(f"cuda-bindings=={release}", str(release), spec, say)
    elif not path.exists() and (wanted := _requirement(spec)):
        return _with_requirement(wanted, launch, say)
    elif spec and path.is_dir():
        wheel, facts = build_wheel(path, say)
        python = _install_wheel(wheel, spec, say)
    elif path.is_file() and path.suffix == ".whl":
        python = _install_wheel(path, spec, say)
    elif program := shutil.which(path):
        python = Path(program).absolute()  # not resolved: a link is what makes it a venv's
        abi, is_ours = _abi_of(python), False
    else:
        raise InputError(
            f"{spec!r} is not a cuda-bindings version such as 13.0.3, a wheel, a checkout, a "
            "requirement such as triton==3.5.0, or a Python interpreter. Check the path."
        )
    # Bindings on the user's path must not stand in for the release that was asked for.
    installed = list(python.parents[1].glob("lib/*/site-packages")) if is_ours else []
    search = [kit_for(python, abi, say), *installed, launch.environment().get("PYTHONPATH")]
    # Bytecode goes to the cache, so that not even that is written in a user's environment.
    variables = {
        **launch.variables,
        "PYTHONPATH": os.pathsep.join(map(str, filter(None, search))),
        "PYTHONPYCACHEPREFIX": str(cache_folder() / "bytecode"),
    }
    launch = replace(
        launch, command=(str(python),), variables=variables, prelude=_KIT_FIRST, label=spec
    )
    return Environment(launch, abi, facts)


def _requirement(spec: str) -> Requirement | None:
    """A bare name is an interpreter's."""
    with suppress(InvalidRequirement):
        return found if (found := Requirement(spec)).specifier else None
    return None


def _with_requirement(wanted: Requirement, launch: Launch, say: Say) -> Environment:
    """This environment, with the package and its dependencies put before its own."""
    pins = [
        f"{name}=={version(name)}"
        for name in ("numpy", "cuda-bindings")
        if name != canonicalize_name(wanted.name)
    ]

    def build(folder: Path) -> None:
        say(f"Installing {wanted}")
        folder.with_suffix(".pins").write_text("\n".join(pins))
        flags = [
            "-p",
            sys.executable,
            "--target",
            folder,
            "--overrides",
            folder.with_suffix(".pins"),
        ]
        uv(f"install {wanted}", "pip", "install", *flags, wanted)

    folder = cached("requirements", [str(wanted), pins, sys.version], build)
    search = os.pathsep.join(filter(None, [str(folder), launch.environment().get("PYTHONPATH")]))
    prelude = f"import site; site.addsitedir({str(folder)!r}); "  # for its .pth files
    variables = {**launch.variables, "PYTHONPATH": search}
    return Environment(replace(launch, variables=variables, prelude=prelude, label=str(wanted)))


def _abi_of(python: Path) -> str:
    with suppress(OSError):
        done = run_to_end([python, "-I", "-B", "-c", _DESCRIBE], timeout=60, apart=True)
        if match := re.fullmatch(r"True (cpython\S+)\s*", os.fsdecode(done.output)):
            return match[1]
    raise InputError(f"{python} is not CPython 3.10 or later. Name such an interpreter.")


def _install_wheel(wheel: Path, label: str, say: Say) -> Path:
    return _install(str(wheel.absolute()), content_hash({wheel.name: wheel}), label, say)


def _install(requirement: str, key: str, label: str, say: Say) -> Path:
    """Every environment gets this one's Python and NumPy, so that only the bindings differ."""
    numpy = f"numpy=={version('numpy')}"

    def build(folder: Path) -> None:
        say(f"Installing {label}")
        install = ["pip", "install", "-p", folder / "bin" / "python"]
        uv("make an environment", "venv", "--no-project", "-p", sys.executable, folder)
        # uv knows a local wheel by its path and time, which a rebuilt one may share.
        fresh = ["--refresh-package", "cuda-bindings"] if requirement.endswith(".whl") else []
        uv(f"install {label}", *install, *fresh, requirement, numpy)
        if not (found := list(folder.glob("lib/*/site-packages/cuda_bindings-*.dist-info"))):
            raise InstallError(f"{label} is not cuda-bindings. Name a wheel or checkout of it.")
        major = Version(found[0].stem.split("-")[1]).major
        # A build from a checkout without tags has a version such as 0.1.dev1.
        nvrtc = _NVRTC.get(major, f"nvidia-cuda-nvrtc=={max(major, 13)}.*")
        uv(f"install NVRTC for {label}", *install, nvrtc)

    return cached("environments", [key, numpy, sys.base_prefix, sys.version], build) / "bin/python"
