"""A diff of two environments, whose workers take turns."""

from collections.abc import Sequence
from dataclasses import replace

from cuda_overhead.commands.diff.document import Diff
from cuda_overhead.commands.diff.pair import Metric, Pair, Patience
from cuda_overhead.commands.explain.breakdown import reasons
from cuda_overhead.commands.verify.findings import NO_CALL
from cuda_overhead.commands.verify.preflight import doubts, users_cases
from cuda_overhead.engine import fitted
from cuda_overhead.environments.installs import Environment
from cuda_overhead.model import CaseInfo, Progress
from cuda_overhead.protocol import Setup
from cuda_overhead.stats.change import absent_change, build_change


def diff_live(
    environments: Sequence[Environment],
    cases: Sequence[CaseInfo],
    setup: Setup,
    metric: Metric,
    patience: Patience,
    progress: Progress,
    explain: bool,
) -> Diff:
    for environment in environments:
        setup = fitted(setup, cases, environment.launch)
    pair = Pair(environments, cases, setup)
    found = metric.measure(pair, patience, progress)
    for role, member in pair.pool.members.items():
        for form, why in doubts(
            users_cases(pair.comparable(), member.setup, member.launch)
        ).items():
            # Either may well have learnt to do without a call: that is a change like any other.
            if not why.endswith(NO_CALL):
                found[form] = replace(found[form], invalid=f"in {role.upper()}, {why}")
    rows = {
        form: build_change(form, found[form], patience.threshold)
        if form in found
        else absent_change(form, pair.losses(form))
        for form in (case.form for case in pair.cases)
    }
    changed = [c for c in cases if explain and rows[c.form].verdict in ("slower", "faster")]
    causes = reasons(list(pair.pool.members.values()), changed)
    explained = [replace(row, why=causes.get(form)) for form, row in rows.items()]
    driver = "gpu" if setup.driver == "gpu" else "host"
    return Diff(explained, True, driver, pair.settings(), pair.warnings())
