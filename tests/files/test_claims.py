"""What the pages on limits and pitfalls say of the code."""

import re
from pathlib import Path
from pkgutil import resolve_name

ROOT = Path(__file__).parents[2]
LIMITS = (ROOT / "docs/limits.md").read_text()
UNITS = {"": 1, "KiB": 1 << 10, "MiB": 1 << 20, "MB": 1_000_000}


def test_each_limit_is_its_constants_value():
    rows = re.findall(r"\| ([\d,.]+) ?(KiB|MiB|MB|)[^|]*\| `([\w.]+)` \|$", LIMITS, re.MULTILINE)
    assert len(rows) == len(re.findall(r"[A-Z]` \|$", LIMITS, re.MULTILINE)) > 25
    stated = {constant: float(number.replace(",", "")) * UNITS[unit] for number, unit, constant in rows}
    assert stated == {constant: resolve_name(constant) for constant in stated}


def test_each_of_the_fifteen_pitfalls_cites_tests_that_exist():
    rows = re.findall(r"^\| \d+ \|.*", (ROOT / "docs/pitfalls.md").read_text(), re.MULTILINE)
    cited = [re.findall(r"\[(\w+)\]\(\.\./(tests/.*?)\)", row) for row in rows]
    assert len(cited) == 15 and all(cited)
    assert [test for row in cited for test, file in row if f"def test_{test}(" not in (ROOT / file).read_text()] == []
