"""The files of a git revision, read without touching the working tree, the index or the stash."""

import re
import shlex
import shutil
import tempfile
from pathlib import Path

from cuda_overhead.support.cache import InstallError, cached
from cuda_overhead.support.git import git


def commit_named(name: str, root: Path) -> str | None:
    if not name or name.startswith("-"):
        return None
    return git(root, "rev-parse", "--verify", "--quiet", f"{name}^{{commit}}")


def how_to_get(name: str, root: Path) -> str:
    """The remedy for a name that is no revision of this clone."""
    remotes = (git(root, "remote") or "").split()
    for remote in remotes:
        if commit_named(f"{remote}/{name}", root):
            return f"Write {remote}/{name}"
    shallow = git(root, "rev-parse", "--is-shallow-repository") == "true"
    if not remotes:
        return "Check the name"
    start = re.split("[~^]", name)[0]
    if start != name and commit_named(start, root):  # only its history is missing
        name = "HEAD~1"
    command = shlex.join(["git", "fetch", *_fetch_arguments(name, remotes, shallow)])
    return f"{'This clone is shallow. ' if shallow else ''}If it is a revision, run `{command}`"


def _fetch_arguments(name: str, remotes: list[str], shallow: bool) -> list[str]:
    remote = "origin" if "origin" in remotes else remotes[0]
    whole = ["--unshallow"] if shallow else []
    start = re.split("[~^]", name)[0]
    depth = ["--depth=1"] if shallow and start == name else whole
    first, _, branch = start.partition("/")
    if start in ("HEAD", "@", "") or re.fullmatch("[0-9a-f]{7,39}", start):
        return [*whole, remote]  # only the whole history resolves these
    if re.fullmatch("[0-9a-f]{40,64}", start):
        return [*depth, remote, start]
    if first in remotes and branch:
        return [*depth, first, f"+{branch}:refs/remotes/{start}"]
    if (tag := re.sub("^(refs/)?tags/", "", start)) != start:
        return [*depth, remote, "tag", tag]
    # A pattern that matches nothing is no error, so this fetches either a tag or a branch.
    return [*depth, remote, *(f"refs/{k}/{start}*:refs/{k}/{start}*" for k in ("tags", "heads"))]


def exported(root: Path, commit: str) -> Path:
    """A folder with the commit's files, and those of the submodules that are checked out."""
    modules = git(root, "submodule", "status") if (root / ".gitmodules").exists() else ""
    key = [commit, re.findall(r"(?m)^-.*", modules or "")]
    return cached("revisions", key, lambda folder: _export(root, commit, folder / "tree")) / "tree"


def _export(root: Path, commit: str, folder: Path) -> None:
    """`git archive` would leave out the files that are marked export-ignore."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="cuda-overhead-") as scratch:
        index = {"GIT_INDEX_FILE": f"{scratch}/index"}
        plain = ("-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false")
        for step in ("read-tree", commit), ("checkout-index", "--all", f"--prefix={folder}/"):
            if git(root, *plain, *step, variables=index) is None:
                raise InstallError(
                    f"cannot read commit {commit[:10]} of {root}. Run `git fetch` there."
                )
    for line in (git(root, "ls-tree", "-rz", commit) or "").split("\0"):
        if (link := re.fullmatch(r"160000 commit (\w+)\t(.+)", line)) and (
            root / link[2] / ".git"
        ).exists():
            _export(root / link[2], link[1], folder / link[2])


def lend_history(root: Path, commit: str, copy: Path) -> None:
    """Make a copy of the files a repository at that commit, for builds that ask git their version.

    It borrows the objects, which a clone of a shallow repository would not.
    """
    own = copy / ".git"
    shutil.rmtree(own, ignore_errors=True)
    git(copy, "init", "--quiet", "--template=")
    common = root / (git(root, "rev-parse", "--git-common-dir") or ".git")
    (own / "objects" / "info").mkdir(parents=True, exist_ok=True)
    (own / "objects" / "info" / "alternates").write_text(f"{common / 'objects'}\n")
    if (common / "shallow").exists():
        shutil.copy(common / "shallow", own)
    tags = git(root, "for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
    (own / "packed-refs").write_text(f"{tags}\n" if tags else "")
    (own / "HEAD").write_text(f"{commit}\n")
    git(copy, "reset", "--quiet")
