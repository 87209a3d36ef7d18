"""`reasoner search --prior`: a track for a prior that is a matrix of weights."""

from pathlib import Path
from typing import TYPE_CHECKING

from reasoner.cli import output, reports
from reasoner.cli.output import Format
from reasoner.model.progress import progress
from reasoner.model.text import as_csv, as_table

if TYPE_CHECKING:
    from reasoner.questions.searching.planning import QuickPlan


def quick_search(
    prior: Path, cell: float, sweep_width: float, effort: float, style: Format, waypoints: int | None = None
) -> str:
    from reasoner.questions.searching.planning import quick_plan

    with progress() as stage:
        stage("Planning the track")
        plan = quick_plan(prior, cell, sweep_width, effort, waypoints)
    if sweep_width > cell:
        output.complain(
            "note",
            "the sweep is wider than a cell, and this form credits only the cell that the track is in. "
            "Cells as wide as the sweep give a better plan",
        )
    if style is Format.TABLE:
        # A track with a corner in nearly every cell is a zigzag, so tell a crew what straight runs would cost.
        most = round(effort / cell / 2)
        has_choice = waypoints is None and 4 <= most < len(plan.track) / 2
        return _report(plan, (most, quick_plan(prior, cell, sweep_width, effort, most)) if has_choice else None)
    if style is Format.CSV:
        first, *rest = plan.effort.tolist()
        return as_csv(first, rest)
    arrays = {"effort": plan.effort, "track": plan.track, "curve": plan.curve}
    figures = {"success": plan.success, "bound": plan.bound, "length": plan.length}
    return output.as_json(figures | {name: array.tolist() for name, array in arrays.items()})


def _report(plan: "QuickPlan", plainer: "tuple[int, QuickPlan] | None") -> str:
    share = f"{plan.success / plan.bound:.1%}" if plan.bound else "all"
    hint = f" It zigzags; with --waypoints {plainer[0]} the success is {plainer[1].success:.4f}." if plainer else ""
    return "\n\n".join(
        [
            f"Success {plan.success:.4f} is {share} of the bound {plan.bound:.4f}, which no track can beat.\n"
            f"The track is {plan.length:,.0f} m long, has {reports.counted(len(plan.track), 'waypoint')} "
            f"and crosses {reports.counted(int((plan.effort > 0).sum()), 'cell')}.{hint}",
            as_table(["flown [m]", "success"], [(round(flown), found) for flown, found in plan.curve[4::4].tolist()]),
            "--format json gives the waypoints, and the length of track in each cell.",
        ]
    )
