"""A run's figures as rows, and in the terminal."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from lilo.display import console

RATES = {
    "success_rate": "SR",
    "average_progress": "AP",
    "strict_success_rate": "strict",
    "first_attempt_success_rate": "first try",
    "recovery_trigger_rate": "triggered",
    "recovery_resolution_rate": "resolved",
    "within_step_limit_rate": "in limit",
    "plan_success_rate": "plan",
    "first_plan_success_rate": "first plan",
}
OVERALL = "mean over scenarios"
_MOST_ROWS = 30  # with more configurations, only those that failed are listed


def percent(rate: float | None) -> str:
    return "" if rate is None else f"{100 * rate:.1f}"


def span(interval: Sequence[float] | None) -> str:
    return " to ".join(map(percent, interval or ()))


def rates_in(rows: Iterable[Mapping[str, Any]]) -> dict[str, str]:
    """The titles of the rates that any of the rows has."""
    present = {key for row in rows for key in row["intervals"]}
    return {key: title for key, title in RATES.items() if key in present}


def notes(summary: Mapping[str, Any]) -> list[str]:
    """What a reader of the figures has to know."""
    said, scored, errors = [], summary["episodes"], summary["errors"]
    if errors:
        worst = percent((summary["success_rate"] or 0) * scored / (scored + errors))
        said.append(f"Episodes with an error, which are in no rate: {errors}. As failures they would make SR {worst}.")
    if summary["missing"]:
        said.append(f"The run is not finished. Episodes still to run: {summary['missing']}.")
    if summary["within_step_limit_rate"] is not None:
        said.append("In limit: strict successes within LIBERO's step limit. Only a whole-task policy is held to it.")
    return said


def print_summary(summary: dict[str, Any]) -> None:
    rows, heading = summary["configurations"], "configuration"
    if len(rows) > _MOST_ROWS:
        rows = {
            name: row
            for name, row in rows.items()
            if row["errors"] or min(row["success_rate"], row["strict_success_rate"]) < 1
        }
        heading = f"the {len(rows)} of {len(summary['configurations'])} configurations with a failure"
    totals = {**summary["suites"], "all": summary}
    if len(summary["configurations"]) > len(summary["tasks"]) > 1:
        totals[OVERALL] = summary["overall"]
    rates = {key: title for key, title in rates_in([summary]).items() if not key.startswith("recovery")}
    for title, table in ((heading, rows), ("suite", totals)):
        if table:
            lines = [[row["episodes"], *(percent(row.get(key)) for key in rates), name] for name, row in table.items()]
            print_rows([["n", *rates.values(), title], *lines])
    shown = (key for key in RATES if key in summary["intervals"])
    said = [f"{RATES[key]} {percent(summary[key])} ({span(summary['intervals'][key])})" for key in shown]
    console.print(f"With 95% intervals: {', '.join(said)}." if said else "No episode has a score.", soft_wrap=True)
    if summary["reaches"]:
        console.print(f"{summary['touching_reaches']} of {summary['reaches']} reaches touched something.")
    for note in notes(summary):
        console.print(note, soft_wrap=True)


def print_rows(rows: Sequence[Sequence[object]], title: str = "") -> None:
    """The first row is the heading. Names come last, and are never cut or folded, so that they can be copied."""
    if title:
        console.print(title, soft_wrap=True)
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    for number, (*cells, name) in enumerate(rows):
        line = "  ".join([*(f"{cell:>{width}}" for cell, width in zip(cells, widths, strict=False)), str(name)])
        console.print(line, style=None if number else "bold", soft_wrap=True)
    console.print()
