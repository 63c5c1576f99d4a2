"""Releases as the database spells them, from what the user typed."""

from packaging.version import Version

from cuda_overhead.gate.environments.releases import releases_between
from cuda_overhead.gate.environments.specs import release_named
from cuda_overhead.support.errors import InputError


def tagged(version: str) -> str:
    """Spell a release with a v and three numbers, as in v13.0.0."""
    if not (release := release_named(version)):
        raise InputError(f"{version!r} is not a cuda-bindings version. Write it like 13.0.3.")
    return f"v{release}{'.0' if str(release).count('.') == 1 else ''}"


def expanded(spec: str) -> list[str]:
    """Return the releases that a version or a range stands for."""
    first, dots, last = spec.partition("..")
    if not dots:
        return [tagged(spec)]
    if not first:
        raise InputError(f"the range {spec} has no start. Write it like 13.0.0..13.2.0.")
    ends = Version(tagged(first)), Version(tagged(last)) if last else None
    if not (found := releases_between(*ends)):
        raise InputError(
            f"the index has no release in {spec} for this Python. Put the older end first."
        )
    return [tagged(str(release)) for release in found]
