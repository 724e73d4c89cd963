"""The figures, against cases worked out by hand."""

import pytest
from pytest import approx
from scipy.stats import binomtest

from lilo import InputError
from lilo.records import Unscored
from lilo.reports import published
from lilo.reports.comparison import compare
from lilo.reports.summary import summarise
from lilo.reports.survival import survival
from lilo.reports.tables import notes
from lilo.runs.folder import RunFolder
from lilo.tasks.library import find_tasks

CLEAN, REPICKED, STUCK, HOPELESS = "0 1 2 3", "0 1! 0! 0 1 2 3", "0! 0 1 2 3! 2 3!", "0! 0!"


def crash(trial, task="chores"):
    return Unscored(suite="own tasks", task=task, order="original", trial=trial, seed=trial, error="It broke.")


def test_success_progress_and_recovery(made_up):
    summary = summarise([made_up(CLEAN, strict_success=False), *map(made_up, (REPICKED, STUCK, HOPELESS))])
    assert summary["success_rate"] == 2 / 4
    assert summary["average_progress"] == (1 + 1 + 3 / 4 + 0) / 4
    assert summary["strict_success_rate"] == summary["first_attempt_success_rate"] == 1 / 4
    # 4 + 4 + 4 + 1 skills were reached. The failed re-pick is booked to its place, which triggers once.
    assert summary["recovery_trigger_rate"] == approx((0 + 1 + 2 + 1) / 13)
    assert summary["recovery_resolution_rate"] == (1 + 1) / 4
    assert summary["failures"] == [{"stage": "verifying", "cause": "not verified", "count": 7}]
    assert summary["control_steps"] == 50 * (4 + 7 + 7 + 2)
    by_kind = {kind: (row["executed"], row["success_rate"]) for kind, row in summary["skills"].items()}
    assert by_kind == {"pick": (7, approx(6 / 7)), "place_in": (3, 1), "place_on": (3, approx(2 / 3))}


@pytest.mark.parametrize("successes", [0, 7, 10])
def test_intervals_are_wilsons(made_up, successes):
    summary = summarise([made_up(CLEAN if trial < successes else HOPELESS) for trial in range(10)])
    assert summary["intervals"]["success_rate"] == approx(binomtest(successes, 10).proportion_ci(method="wilson"))


def test_an_error_is_in_no_rate_and_is_stated(made_up):
    summary = summarise([made_up(CLEAN)], [crash(1), crash(0, "other")], missing=5)
    assert (summary["episodes"], summary["errors"], summary["success_rate"]) == (1, 2, 1)
    assert (summary["tasks"]["other"]["errors"], summary["tasks"]["other"]["success_rate"]) == (1, None)
    errors, unfinished = notes(summary)
    assert "SR 33.3" in errors
    assert "still to run: 5" in unfinished


def test_the_published_figures_aggregate_to_the_papers(made_up):
    figures = published.configurations()
    assert {each[1:] for each in figures} == {(n, o) for n, t in find_tasks(["benchmark"]).items() for o in t.orders}
    summary = summarise(
        [
            made_up(suite=suite, task=task, order=order, success=trial < round(10 * success), progress=progress)
            for (suite, task, order), (success, progress) in figures.items()
            for trial in range(10)
        ]
    )

    def pair(row):
        return round(100 * row["success_rate"]), round(100 * row["average_progress"])

    assert pair(summary["overall"]) == (69, 86)
    assert pair(summary) == (66, 85)  # the plain mean over configurations is not the paper's figure
    assert [pair(suite) for suite in summary["suites"].values()] == [(82, 89), (44, 79)]
    assert published.methods()["LiLo-VLA"]["overall"] == approx((0.69, 0.86), abs=0.005)


def test_survival_allows_for_tasks_of_different_lengths(made_up):
    short = made_up("0 1", skills=["pick a_1", "place_in a_1 b_1"], progress=1, success=True)
    assert survival([made_up(CLEAN), made_up(STUCK), made_up(HOPELESS), short]) == [1, 3 / 4, 3 / 4, 3 / 4, 3 / 8]


def test_runs_are_compared_over_the_episodes_that_share_a_seed(made_up, stored):
    before = [made_up(story, trial) for trial, story in enumerate([CLEAN] * 3 + [STUCK] * 7 + [CLEAN])]
    after = [made_up(story, trial) for trial, story in enumerate([HOPELESS] + [CLEAN] * 9)]
    first, second = (RunFolder(stored(*run)).read() for run in {"a": before, "b": [*after, crash(10)]}.items())
    comparison = compare(first, second)
    assert (comparison.pairs, comparison.unpaired) == (10, (1, 1))
    success = comparison.differences["success_rate"]
    assert (success.first, success.second, success.better, success.worse) == (0.3, 0.9, 7, 1)
    assert success.p == approx(2 * (1 + 8) / 2**8)
    half = 1.96 * (7.5 + 1.5 - 6**2 / 12) ** 0.5 / 12
    assert success.interval == approx((6 / 12 - half, 6 / 12 + half), abs=1e-4)
    assert compare(first, first).differences["average_progress"].p == 1

    with pytest.raises(InputError, match="no episode in common"):
        compare(first, RunFolder(stored("reseeded", [made_up(seed=99)])).read())
    with pytest.raises(InputError, match="chores is not the same"):
        compare(first, RunFolder(stored("edited", after, "do something else")).read())
