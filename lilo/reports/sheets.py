"""A report's tables, and their CSV, Markdown and LaTeX forms. Users' names stay text in each."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pylatexenc.latexencode import unicode_to_latex

from lilo.reports import published
from lilo.reports.comparison import Comparison
from lilo.reports.summary import groups
from lilo.reports.tables import OVERALL, RATES, percent, rates_in, span
from lilo.runs.folder import Run

Row = tuple[str, Mapping[str, Any], published.Pair | None]  # a name, its figures, and LiLo-VLA's


@dataclass(frozen=True)
class Sheet:
    title: str
    rows: list[list[str]]  # the first is the heading; the first column holds names


def levels(run: Run, summary: Mapping[str, Any]) -> dict[str, list[Row]]:
    """The summary's rows. Beside each are the published figures for the very configurations that it covers."""
    covered = {(episode.suite, episode.task, episode.order) for episode in run.episodes}

    def rows(figures: Mapping[str, Any], key: Any) -> list[Row]:
        members = groups(covered, key)
        return [(name, row, published.lilo_vla(members.get(name, ()))) for name, row in figures.items()]

    overall = OVERALL, summary["overall"], published.lilo_vla(covered)
    return {
        "suite": [*rows(summary["suites"], lambda each: each[0]), ("all episodes", summary, None), overall],
        "scenario": rows(summary["tasks"], lambda each: each[1]),
        "configuration": rows(summary["configurations"], lambda each: f"{each[1]}/{each[2]}"),
        "skill kind": [(kind, row, None) for kind, row in summary["skills"].items()],
    }


def figure_sheet(level: str, rows: Sequence[Row]) -> Sheet:
    rates = rates_in(figures for _, figures, _ in rows)
    table = [[level, "n", "errors", *rates.values(), "LiLo-VLA SR / AP"]]
    for name, figures, theirs in rows:
        cells = [_with_interval(figures, key) for key in rates]
        table.append([name, str(_size(figures)), str(figures.get("errors") or ""), *cells, _pair(theirs)])
    used = [any(column[1:]) or not index for index, column in enumerate(zip(*table, strict=True))]
    return Sheet(f"By {level}", [[cell for cell, kept in zip(row, used, strict=True) if kept] for row in table])


def published_sheet() -> Sheet:
    methods = published.methods()
    parts = list(methods["LiLo-VLA"])
    rows = [[name, *(_pair(figures[part]) for part in parts)] for name, figures in methods.items()]
    return Sheet("Published SR / AP on the whole benchmark", [["method", *parts], *rows])


def comparison_sheet(comparison: Comparison) -> Sheet:
    rows = [["score", "A", "B", "B - A", "95% interval", "B better", "B worse", "p"]]
    for key, each in comparison.differences.items():
        means = map(percent, (each.first, each.second, each.second - each.first))
        rows.append([RATES[key], *means, span(each.interval), str(each.better), str(each.worse), f"{each.p:.3g}"])
    left, right = comparison.unpaired
    return Sheet(f"{comparison.pairs} paired episodes; unpaired: {left} in A, {right} in B", rows)


def to_csv(rows: Mapping[str, Sequence[Row]], tasks: Mapping[str, str]) -> str:
    """One row a group, with rates from 0 to 1. `tasks` gives each scenario's instruction."""
    text = io.StringIO()
    writer = csv.writer(text)
    columns = [key + end for key in RATES for end in ("", "_low", "_high")]
    writer.writerow(["level", "name", "instruction", "n", "errors", *columns, "published_sr", "published_ap"])
    for level, members in rows.items():
        for name, figures, theirs in members:
            words = map(_cell, (name, tasks[name] if level == "scenario" else ""))
            rates = [n for key in RATES for n in (figures.get(key), *figures["intervals"].get(key, (None, None)))]
            numbers = (None if number is None else round(number, 6) for number in (*rates, *(theirs or (None, None))))
            writer.writerow([level, *words, _size(figures), figures.get("errors"), *numbers])
    return text.getvalue()


def to_markdown(sheets: Sequence[Sheet], notes: Sequence[str]) -> str:
    def lines() -> Iterator[str]:
        yield from (f"{_markdown(note)}\n" for note in notes)
        for sheet in sheets:
            heading, *rows = (f"| {' | '.join(map(_markdown, row))} |" for row in sheet.rows)
            yield from (f"## {sheet.title}\n", heading, "|---|" + "--:|" * (len(sheet.rows[0]) - 1), *rows, "")

    return "\n".join(lines())


def to_latex(sheets: Sequence[Sheet], notes: Sequence[str]) -> str:
    def lines() -> Iterator[str]:
        yield from (f"{_latex(note)}\n" for note in notes)
        for sheet in sheets:
            # The empty group keeps a name's `[` or `*` from being read as an option of the line before.
            heading, *rows = (f"{{}}{' & '.join(map(_latex, row))} \\\\" for row in sheet.rows)
            yield from (f"% {sheet.title}", f"\\begin{{tabular}}{{l{'r' * (len(sheet.rows[0]) - 1)}}}", "\\toprule")
            yield from (heading, "\\midrule", *rows, "\\bottomrule", "\\end{tabular}", "")

    return "\n".join(["% Needs \\usepackage{booktabs}.", *lines()])


def _size(figures: Mapping[str, Any]) -> int:
    return figures.get("episodes", figures.get("executed"))


def _with_interval(figures: Mapping[str, Any], key: str) -> str:
    return f"{percent(figures[key])} ({span(figures['intervals'][key])})" if key in figures["intervals"] else ""


def _pair(pair: published.Pair | None) -> str:
    return " / ".join(map(percent, pair or ()))


def _cell(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return re.sub(r"^(?=[=+\-@])", "'", " ".join(text.split()))


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|~&$!#@]|:(?=\S)", r"\\\g<0>", " ".join(text.split()))


def _latex(text: str) -> str:
    return unicode_to_latex(" ".join(text.split()), unknown_char_policy="replace", unknown_char_warning=False)
