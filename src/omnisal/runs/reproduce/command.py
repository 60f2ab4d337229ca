"""Plan the tables' jobs, run them, and write the tables."""

from collections.abc import Sequence
from pathlib import Path

from omnisal.errors import UserError
from omnisal.runs.reproduce.definitions import Group, Row, Table
from omnisal.runs.reproduce.execute import Runner
from omnisal.runs.reproduce.figures import draw
from omnisal.runs.reproduce.plan import Absent, Job, Plan
from omnisal.runs.reproduce.results import RowResult, prior_row
from omnisal.runs.reproduce.tables import Report

# A row's jobs, or the reason why it has none.
Planned = list[tuple[Group, Row, list[Job] | str]]


def reproduce(tables: Sequence[Table], out: Path, overrides: Sequence[str], dry_run: bool = False) -> None:
    """Write each table into `out`, whose `runs` folder keeps the runs for later tables and commands."""
    plan = Plan(overrides)
    planned = [_plan_table(plan, table) for table in tables]
    jobs = list(plan.jobs.values())
    if jobs and plan.unused:
        raise UserError(f"{min(plan.unused)}: no job of these tables has this key")
    reasons = {why for rows in planned for _, row, why in rows if isinstance(why, str) and not row.quoted}
    for reason in sorted(reasons):
        print(f"Some cells stay empty: {reason}.")
    if dry_run:
        for number, job in enumerate(jobs, 1):
            sources = "".join(f", @{name} is job {jobs.index(each) + 1}" for name, each in job.upstream)
            print(f"{number}. {job}{sources}")
        return
    for key, root in plan.root_keys.items():
        if not Path(root).expanduser().is_dir():
            raise UserError(f"{key}: {root} is not a folder")
    runner = Runner(out.absolute() / "runs")
    for table, rows in zip(tables, planned, strict=True):
        for _, _, row_jobs in rows:
            for job in [] if isinstance(row_jobs, str) else row_jobs:
                _run(runner, job, len(jobs))
        report = Report(table, _results(runner, table, rows), plan.scale, " ".join(plan.changes))
        report.write(out / table.name)
        draw(report, out / table.name)
        print(f"{table.name}: {out / table.name / 'table.md'}", flush=True)
    if errors := [outcome.error for outcome in runner.outcomes.values() if outcome.error]:
        raise UserError(f"{len(errors)} of {len(jobs)} jobs gave no result, so cells are empty; the first: {errors[0]}")


def _plan_table(plan: Plan, table: Table) -> Planned:
    rows: Planned = []
    for group in table.groups:
        for row in group.rows:
            try:
                rows.append((group, row, "" if row.quoted else plan.row_jobs(table, group, row)))
            except Absent as reason:
                rows.append((group, row, str(reason)))
    return rows


def _run(runner: Runner, job: Job, total: int) -> None:
    if job not in runner.outcomes:
        for _, upstream in job.upstream:
            _run(runner, upstream, total)
        print(f"Job {len(runner.outcomes) + 1} of {total}: {job}", flush=True)
        outcome = runner.run(job)
        if outcome.reused or outcome.error:
            print(f"  failed: {outcome.error}" if outcome.error else "  reused", flush=True)


def _results(runner: Runner, table: Table, rows: Planned) -> list[RowResult]:
    results = []
    for group in table.groups:
        members = [_result(runner, group, row, jobs) for own, row, jobs in rows if own is group]
        results += members + prior_row(members)
    return results


def _result(runner: Runner, group: Group, row: Row, jobs: list[Job] | str) -> RowResult:
    if isinstance(jobs, str):
        return RowResult(group, row, reason=jobs)
    outcomes = [runner.outcomes[job] for job in jobs]
    errors = [f"failed: {outcome.error}" for outcome in outcomes if outcome.error]
    return RowResult(group, row, [outcome.folder for outcome in outcomes if outcome.folder], "".join(errors[:1]))
