"""Building a wheel from a source checkout, uncommitted edits included."""

import os
import platform
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from cuda_overhead.environments.cache import cached, content_hash, uv
from cuda_overhead.environments.kit import OWN_ABI
from cuda_overhead.support import git
from cuda_overhead.support.errors import InputError

# The pixi `source` environment sets this. It has the build's tools, so none is fetched.
SOURCE_ENVIRONMENT = "CUDA_OVERHEAD_SOURCE_ENVIRONMENT"
_BUILD_SETTINGS = ("CUDA_HOME", "CUDA_PATH", "CC", "CXX", "CFLAGS", "CXXFLAGS", "LDFLAGS")
_NOT_SOURCE = {".git", ".pixi", ".venv", "__pycache__", "build"}


def source_checkout() -> str | None:
    """The checkout that the `source` environment measures. Other environments ignore it."""
    if not os.environ.get(SOURCE_ENVIRONMENT):
        return None
    if not (chosen := os.environ.get("CUDA_PYTHON_SRC")):
        raise InputError(
            "the source environment needs a checkout. Set CUDA_PYTHON_SRC=/path/to/cuda-python."
        )
    # pixi starts a task in the project's root, and keeps the caller's folder in INIT_CWD.
    folder = Path(os.environ.get("INIT_CWD", "."), Path(chosen).expanduser())
    project_folder(folder)
    return str(folder.absolute())


def project_folder(folder: Path) -> Path:
    for candidate in (folder / "cuda_bindings", folder):
        if (candidate / "pyproject.toml").is_file() or (candidate / "setup.py").is_file():
            return candidate.resolve()
    raise InputError(
        f"{folder} holds no cuda_bindings project. Name a checkout of cuda-python, or its "
        "cuda_bindings folder."
    )


def _source_files(root: Path, in_git: bool) -> dict[str, Path]:
    if in_git:
        listing = git.git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
        paths = [root / name for name in (listing or "").split("\0") if name]
    else:
        paths = [p for p in root.rglob("*") if _NOT_SOURCE.isdisjoint(p.relative_to(root).parts)]
    return {str(p.relative_to(root)): p for p in paths if p.is_file() or p.is_symlink()}


def _build_environment() -> dict[str, str]:
    settings = {name: os.environ[name] for name in _BUILD_SETTINGS if name in os.environ}
    conda = Path(sys.prefix, "targets", f"{platform.machine()}-linux")
    home = settings.get("CUDA_HOME") or settings.get("CUDA_PATH")
    if not home and (conda / "include" / "cuda.h").exists():
        home = str(conda)
    return ({"CUDA_HOME": home, "CUDA_PATH": home} if home else {}) | settings


def build_wheel(folder: Path, say: Callable[[str], None]) -> tuple[Path, dict[str, str]]:
    """Return the wheel, and the facts about the checkout that a result records.

    It is built in a copy, so that no product of an earlier build can get into it.
    """
    project = project_folder(folder)
    state = git.state(project)
    if state and not git.git(project, "ls-files"):  # it only lies inside another repository
        state = None
    root = state.root if state else folder.resolve()
    files, environment = _source_files(root, bool(state)), _build_environment()
    own_tools = ["--no-build-isolation"] if os.environ.get(SOURCE_ENVIRONMENT) else []

    def build(output: Path) -> None:
        say(f"Building {project}")
        with tempfile.TemporaryDirectory(prefix="cuda-overhead-") as scratch:
            copy = Path(scratch, "source")
            if state:  # the version comes from the tags
                git.git(root, "clone", "--quiet", "--shared", "--no-checkout", ".", str(copy))
                git.git(copy, "reset", "--quiet")
            for name, path in files.items():
                (copy / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(path, copy / name, follow_symlinks=path.is_file())
            flags = ["--wheel", "-p", sys.executable, "-o", output, *own_tools]
            source = copy / project.relative_to(root)
            uv(f"build {project}", "build", *flags, source, environment=environment)

    key = [content_hash(files), project.relative_to(root), state and state.commit]
    wheel = next(cached("wheels", [*key, OWN_ABI, environment, own_tools], build).glob("*.whl"))
    commit, dirty = (state.commit, str(state.dirty).lower()) if state else ("none", "unknown")
    return wheel, {"bindings_commit": commit, "bindings_dirty": dirty}
