import csv
import shutil

import imageio_ffmpeg
import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import lilo
from lilo.episodes.video import write_video
from lilo.records import Unscored
from lilo.runs.folder import RunFolder

NAME = "=1+1 <img src=x onerror=alert(1)> a_b|c & 50% \\input{x}"
INSTRUCTION = "@sum(1) </script><script>alert(2)</script>"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Opens a page with no network. It must raise no error, open no dialog, and ask for no other file."""
    page, problems = browser.new_page(offline=True), []
    for event in ("pageerror", "dialog", "console", "requestfailed"):
        page.on(event, problems.append)

    def opened(path):
        page.goto(path.as_uri())
        return page

    yield opened
    page.close()
    assert problems == []


def test_the_page_has_the_published_figures_curves_causes_and_timelines(made_up, stored, visit):
    where = {"suite": "libero-long-plus-plus", "task": "two-mugs"}
    stories = ["0 1! 0 1 2 3", "0 1 2! 2!", *["0 1 2 3"] * 38]
    crash = Unscored(**where, order="original", trial=40, seed=40, error="RuntimeError: out of memory")
    run = stored("run", [*(made_up(story, trial, **where) for trial, story in enumerate(stories)), crash])
    page = visit(lilo.report(run, failures=0))

    cells = page.locator("tr", has_text="two-mugs/original").locator("td").all_inner_texts()
    assert (cells[:3], cells[-1]) == (["40", "1", "97.5\n87.1 to 99.6"], "60.0 / 72.5")
    expect(page.locator("tr", has_text="Pi0.5")).to_contain_text("28.0 / 31.0")
    expect(page.locator(".note")).to_contain_text("Episodes with an error")
    assert len(page.locator("#survival polyline").get_attribute("points").split()) == 5
    expect(page.locator("#causes tbody tr")).to_have_text("verifying: not verified3")

    expect(page.locator("#count")).to_have_text("1 to 25 of 41")
    expect(page.locator(".episode").first).to_contain_text("out of memory")
    page.click("#next")
    expect(page.locator(".episode")).to_have_count(16)
    page.select_option("#outcome", "recovered")
    expect(page.locator(".timeline div")).to_have_count(6)
    page.click(".episode summary")
    expect(page.locator(".episode li.failed")).to_contain_text("steps 50 to 100: not verified, back to its pick")
    page.select_option("#outcome", "")
    page.fill("#search", "Not Verified")
    expect(page.locator("#count")).to_have_text("1 to 2 of 2")


def test_names_and_instructions_stay_text_in_each_format(made_up, stored, visit):
    path = lilo.report(stored("run", [made_up(task=NAME)], INSTRUCTION))
    page = visit(path)
    page.click(".episode summary")
    expect(page.locator(".episode p")).to_have_text(INSTRUCTION)
    assert NAME in page.locator("tbody th").all_text_contents()
    expect(page.locator("img")).to_have_count(0)

    with path.with_name("table.csv").open(newline="") as file:
        (row,) = (row for row in csv.DictReader(file) if row["level"] == "scenario")
    assert (row["name"], row["instruction"], row["success_rate"]) == (f"'{NAME}", f"'{INSTRUCTION}", "1.0")
    markdown, latex = (path.with_name(name).read_text() for name in ("table.md", "table.tex"))
    assert r"| =1+1 \<img src=x onerror=alert(1)\> a\_b\|c \& 50% \\input{x} | 1 |" in markdown
    assert r"a\_b|c \& 50\% {\textbackslash}input\{x\} & 1 &" in latex


def test_the_command_prints_and_saves_the_paired_difference(made_up, stored, in_process, tmp_path):
    stored("a", [made_up("0!", trial) for trial in range(6)])
    stored("b", [made_up(trial=trial) for trial in range(6)])
    status, printed = in_process("report a b --failures 0 --out both")
    assert (status, printed.err) == (0, "")
    assert "6 paired episodes" in printed.out
    assert "| SR | 0.0 | 100.0 | 100.0 | 36.3 to 100.0 | 6 | 0 | 0.0312 |" in (tmp_path / "both/table.md").read_text()

    status, printed = in_process("report a --video chores.orignal.0")
    assert status == 2
    assert "Nearest valid names: chores.original.0" in printed.err
    status, printed = in_process("report b --out a/run.json/report")
    assert (status, printed.err) == (
        2,
        "lilo: Cannot use a/run.json/report (Not a directory). Check the path and its permissions.\n",
    )


def test_a_run_with_only_errors_has_a_report(stored, visit):
    crash = Unscored(suite="own tasks", task="chores", order="original", trial=0, seed=0, error="It broke.")
    expect(visit(lilo.report(stored("run", [crash]))).locator(".episode")).to_contain_text("It broke.")


def test_a_failure_is_filmed_by_default_and_plays_in_the_page(short_task, tmp_path, visit):
    lilo.evaluate(short_task, policy="teacher", disturb="drop", ablate="recovery", trials=1, out=tmp_path)
    page = visit(lilo.report(tmp_path))
    expect(page.locator("figcaption")).to_contain_text("short.planned.0")
    expect(page.get_by_text("disturb drop; ablate recovery.")).to_be_visible()
    for table in ("table.md", "table.tex"):
        assert "Policy teacher; perception oracle" in (tmp_path / "report" / table).read_text()
    page.evaluate("document.querySelector('video').play()")
    assert page.evaluate("document.querySelector('video').videoWidth") == 896


def test_a_video_shows_the_wrist_view_and_the_demonstration_beside_the_scene(reference, tmp_path):
    settings, (episode, *_), _ = (folder := RunFolder(reference.folder)).read()
    episode.attempts[0].demonstration, whole = "red", folder.trajectory(episode)
    clip = type(whole)(whole.states[:1], whole.actions[:0], {"red": np.full((3, 8, 8, 3), (255, 0, 0), np.uint8)})
    write_video(settings.tasks["short"], episode, clip, tmp_path / "clip.mp4", show=False, masked=True)
    _, pixels = imageio_ffmpeg.read_frames(tmp_path / "clip.mp4")
    frame = np.frombuffer(pixels, np.uint8).reshape(480, 896, 3)
    assert frame[30:, :640].std() > 20
    assert frame[30:270, 640:].std() > 20
    assert frame[340, 680] == pytest.approx([255, 0, 0], abs=12)
