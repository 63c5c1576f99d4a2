"""Measuring a checkout. The tree here is a stand-in for cuda-python: the installed bindings, with
one function replaced by a Cython extension that includes cuda.h."""

import shutil
import subprocess
from pathlib import Path

import cuda.bindings
import pytest
import tomli

from cuda_overhead.bench.engine.pool import version_warning
from cuda_overhead.bench.results.read import load
from cuda_overhead.gate.environments.checkout import SOURCE_ENVIRONMENT
from cuda_overhead.support.cache import cached

PROJECT = {
    "pyproject.toml": """
[build-system]
requires = ["setuptools", "cython"]
build-backend = "setuptools.build_meta"
""",
    "setup.py": """
import os
from Cython.Build import cythonize
from setuptools import Extension, find_namespace_packages, setup
extension = Extension("cuda.bindings.stand_in", ["stand_in.pyx"],
                      include_dirs=[os.environ["CUDA_HOME"] + "/include"])
setup(name="cuda-bindings", version="13.99.0.dev1", install_requires=["cuda-pathfinder"],
      packages=find_namespace_packages(include=["cuda.*"]), package_data={"": ["*.so"]},
      ext_modules=cythonize([extension]))
""",
    "stand_in.pyx": """
cdef extern from "cuda.h":
    int CUDA_SUCCESS, CUDA_ERROR_NOT_READY

def cuStreamQuery(stream):
    return (CUDA_SUCCESS,)
""",
    "cuda/bindings/__init__.py": """
__version__ = "13.99.0.dev1"
from cuda.bindings import driver, stand_in
driver.cuStreamQuery = stand_in.cuStreamQuery
""",
}


@pytest.fixture
def checkout(tmp_path):
    root = tmp_path / "cuda python"
    project = root / "cuda_bindings"
    unused = shutil.ignore_patterns("__pycache__", "*.p[xy][dxi]", "*.cpp", "*runtime*", "*nvml*")
    shutil.copytree(Path(cuda.bindings.__file__).parent, project / "cuda/bindings", ignore=unused)
    for name, text in PROJECT.items():
        (project / name).write_text(text)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init", "-q"], ["add", "-f", "."], [*identity, "commit", "-qm", "Start"]):
        subprocess.run(["git", *command], cwd=root, check=True)
    return root


@pytest.mark.index
def test_the_source_environment_builds_a_checkout_and_follows_its_edits(smoke, checkout):
    manifest = tomli.loads((Path(__file__).parents[2] / "pixi.toml").read_text())
    activation = manifest["feature"]["source"]["activation"]["env"]

    def run():
        return smoke("-b", "stream_query", CUDA_PYTHON_SRC=checkout, **activation)

    done = run()
    assert done.status == 0, done.err
    assert "development version" in done.err
    metadata = load(Path("results-python.json")).metadata
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=checkout, text=True).strip()
    assert (metadata["bindings_commit"], metadata["bindings_dirty"]) == (commit, "false")

    source = checkout / "cuda_bindings" / "stand_in.pyx"
    source.write_text(source.read_text().replace("(CUDA_SUCCESS,)", "(CUDA_ERROR_NOT_READY,)"))
    assert "CUDA_ERROR_NOT_READY" in run().rows["stream.stream_query"]["reason"]
    status = subprocess.check_output(["git", "status", "--porcelain"], cwd=checkout, text=True)
    assert status == " M cuda_bindings/stand_in.pyx\n"


def test_the_source_environment_says_what_to_set(smoke):
    done = smoke(**{SOURCE_ENVIRONMENT: "1", "CUDA_PYTHON_SRC": ""})
    assert done.status == 2
    assert "Set CUDA_PYTHON_SRC" in done.err


def test_other_environments_ignore_the_variable(smoke):
    assert smoke("-b", "device_get", CUDA_PYTHON_SRC="/nowhere").status == 0


@pytest.mark.parametrize(
    ("version", "warned"),
    [("12.9.0", False), ("13.5.1", False), ("13.6.0", True), ("13.2.1.dev4+g1", True)],
)
def test_unknown_versions_get_a_warning(version, warned):
    assert bool(version_warning(version)) == warned


def test_a_build_that_was_cut_short_is_made_again():
    attempts = []

    def build(folder):
        folder.mkdir()
        attempts.append(folder)
        if len(attempts) == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached("trial", [1], build)
    assert cached("trial", [1], build) == cached("trial", [1], build)
    assert len(attempts) == 2
