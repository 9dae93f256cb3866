"""A simulation as text."""

import textwrap
from collections.abc import Iterator, Sequence

from orch_ci.engine.simulation.results import Comparison, SimulatedChange, SimulatedRoute, Simulation, Totals
from orch_ci.report.headlines import route_headline
from orch_ci.report.style import USUAL_COLUMNS, paint
from orch_ci.wording import count, printable, series, shorten

_MOST_LISTED = 10
_SUBJECT_WIDTH = 37
_TOTALS_HEADINGS = ("Reviewed", "Reviews", "Est. cost", "Of baseline", "Missed")


def simulation_text(simulation: Simulation) -> str:
    sections = [_overview(simulation), _routes(simulation), _floors(simulation), _missed(simulation)]
    if simulation.comparison:
        sections.append(_changed(simulation.comparison))
    sections.append(_assumptions(simulation))
    return "\n\n".join("\n".join(section) for section in sections)


def _overview(simulation: Simulation) -> Iterator[str]:
    changes, everything = simulation.changes, simulation.everything
    days = [change.day for change in changes]
    merges = sum(change.is_merge for change in changes)
    kinds = f"{count(len(changes) - merges, 'commit')}, {count(merges, 'merge')}"
    yield f"{paint(count(len(changes), 'change'), 'bold')} · {kinds} · {min(days)} to {max(days)}"
    yield ""
    policies = {"Baseline: review everything": everything}
    if simulation.comparison:
        policies |= {"Current configuration": simulation.comparison.current, "Proposed": simulation.routed}
    else:
        policies["With routing"] = simulation.routed
    rows = [(name, *_totals_cells(totals, everything)) for name, totals in policies.items()]
    yield from _table(("Policy", *_TOTALS_HEADINGS), rows)
    yield ""
    blamed = sum(bool(change.fixed_by) for change in changes)
    yield f"  Missed: blamed by a later fix, and not reviewed. Fixes blame {count(blamed, 'change')}."


def _routes(simulation: Simulation) -> Iterator[str]:
    rows = []
    for each in simulation.routes:
        name = _route_name(each.task_type, each.pipeline)
        rows.append((name, f"{each.changes:,}", f"{each.reviews:,}", f"${each.cost_usd:,.2f}"))
    return _table(("Route", "Changes", "Reviews", "Est. cost"), rows)


def _floors(simulation: Simulation) -> Iterator[str]:
    rows = [(f"{each.floor:g}", *_totals_cells(each.totals, simulation.everything)) for each in simulation.floors]
    return _table(("With review.floor at", *_TOTALS_HEADINGS), rows)


def _missed(simulation: Simulation) -> Iterator[str]:
    """List each missed change once: as configured, or else under the lowest floor that misses it."""
    by_sha = {change.sha: change for change in simulation.changes}
    policies = {"Missed as configured": simulation.routed}
    policies |= {f"Also missed at a floor of {each.floor:g}": each.totals for each in simulation.floors}
    if not any(change.fixed_by for change in simulation.changes):
        yield "No later fix blames a change here, so this history cannot show what is missed."
    elif not simulation.routed.missed:
        yield "As configured, every change that a later fix blames has a reviewer."
    listed: set[str] = set()
    for heading, totals in policies.items():
        if missed := [by_sha[sha] for sha in totals.missed if sha not in listed]:
            yield paint(heading, "bold")
            yield from map(_missed_line, missed[:_MOST_LISTED])
        if len(missed) > _MOST_LISTED:
            yield f"  and {len(missed) - _MOST_LISTED:,} more, which --format json lists"
        listed.update(totals.missed)


def _missed_line(change: SimulatedChange) -> str:
    subject = shorten(printable(change.subject), _SUBJECT_WIDTH)
    return f"  {change.sha[:8]}  risk {change.risk:.3f}  {subject:{_SUBJECT_WIDTH}}  fixed by {change.fixed_by[-1][:8]}"


def _changed(comparison: Comparison) -> Iterator[str]:
    if not comparison.changed:
        yield "The proposed configuration changes no route."
        return
    yield paint(f"The proposed configuration changes {count(len(comparison.changed), 'route')}", "bold")
    for each in comparison.changed:
        yield f"  {each.sha[:8]}  {shorten(printable(each.subject), USUAL_COLUMNS - 12)}"
        yield paint(f"    now       {_route_text(each.current)}", "dim")
        yield paint(f"    proposed  {_route_text(each.proposed)}")


def _assumptions(simulation: Simulation) -> Iterator[str]:
    yield paint("What this rests on", "bold")
    for each in simulation.assumptions:
        yield textwrap.fill(
            printable(each), USUAL_COLUMNS, initial_indent="  - ", subsequent_indent="    ", break_on_hyphens=False
        )


def _route_name(task_type: str, pipeline: str | None) -> str:
    return printable(route_headline([task_type], pipeline))


def _route_text(route: SimulatedRoute) -> str:
    text = f"{_route_name(route.task_type, route.pipeline)} · {series(route.reviewers) or 'no reviewer'}"
    if route.cheaper_backend:
        text += f" on {route.cheaper_backend}"
    if route.approvers:
        text += f" · approved by {series(route.approvers)}"
    return text


def _totals_cells(totals: Totals, everything: Totals) -> tuple[str, ...]:
    share = f"{totals.cost_usd / everything.cost_usd:.0%}" if everything.cost_usd else "-"
    return f"{totals.reviewed:,}", f"{totals.reviews:,}", f"${totals.cost_usd:,.2f}", share, f"{len(totals.missed):,}"


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Align the first column to the left, and the figures to the right."""
    first_width, *widths = (max(map(len, column)) for column in zip(headings, *rows, strict=True))
    for row in (headings, *rows):
        figures = [cell.rjust(width) for cell, width in zip(row[1:], widths, strict=True)]
        line = "  " + "  ".join([row[0].ljust(first_width), *figures])
        yield paint(line, "bold") if row is headings else line
