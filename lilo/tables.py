"""A run's figures as tables."""

from collections.abc import Mapping
from typing import Any

from lilo.display import console

_RATES = {
    "SR": "success_rate",
    "AP": "average_progress",
    "strict": "strict_success_rate",
    "first try": "first_attempt_success_rate",
    "in limit": "within_step_limit_rate",
    "plan": "plan_success_rate",
    "first plan": "first_plan_success_rate",
}
_MOST_ROWS = 30  # with more configurations, only those that failed are listed


def print_summary(summary: dict[str, Any]) -> None:
    rows, heading = summary["configurations"], "configuration"
    if len(rows) > _MOST_ROWS:
        rows = {name: row for name, row in rows.items() if min(row["success_rate"], row["strict_success_rate"]) < 1}
        heading = f"the {len(rows)} of {len(summary['configurations'])} configurations with a failure"
    rates = {title: key for title, key in _RATES.items() if summary[key] is not None}
    if rows:
        _print(heading, rows, rates)
    _print("suite", {**summary["suites"], "all": summary}, rates)
    if "in limit" in rates:
        console.print("In limit: strict successes within LIBERO's step limit, which episodes are not held to.")
    console.print(f"{summary['touching_reaches']} of {summary['reaches']} reaches touched something.")


def _print(heading: str, rows: Mapping[str, Any], rates: Mapping[str, str]) -> None:
    """Names come last, and are never cut or folded, so that they can be copied."""
    widths = [max(5, len(title)) for title in ("n", *rates)]
    lines = [["n", *rates, heading]]
    for name, row in rows.items():
        lines.append(
            [row["episodes"], *("" if row[k] is None else f"{100 * row[k]:.1f}" for k in rates.values()), name]
        )
    for number, (*cells, name) in enumerate(lines):
        line = "  ".join([*(f"{cell:>{width}}" for cell, width in zip(cells, widths, strict=True)), name])
        console.print(line, style=None if number else "bold", soft_wrap=True)
    console.print()
