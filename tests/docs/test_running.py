"""Each page is followed from top to bottom in a folder of its own."""

import shutil
import socket
from pathlib import Path

import pytest

from lilo.runs import evaluation, parallel

from .pages import PAGES, ROOT, Command, items
from .shell import Shell, is_run

# By default, only these pages' snippets and light blocks. `pytest -m slow` does all of every page.
QUICK = ["README.md", "running.md", "python.md", "own-policy.md", "evaluation.md", "planning.md"]
QUICK += ["demonstrations.md", "formats.md"]
_HEAVY = ("make", "python scripts/", "torchrun", "unshare")


def steps(page):
    found = items(PAGES[page])
    return [each for each in found if (is_run(each) if isinstance(each, Command) else _is_used(each))]


def _is_used(snippet):
    return not snippet.marked and (snippet.file or snippet.language in ("python", "output"))


def quick_steps(page):
    heavy = [s for s in steps(page) if isinstance(s, Command) and (s.inline or s.line.startswith(_HEAVY))]
    return [step for step in steps(page) if step not in heavy] if page in QUICK else []


@pytest.fixture
def follow(tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "scripts").symlink_to(ROOT / "scripts")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")  # only now, or the import above would keep it
    monkeypatch.setattr(evaluation, "open_workers", lambda *arguments: parallel.open_workers(1))

    def run(chosen):
        variables = {"__name__": "__main__"}
        with Shell() as shell:
            for step in chosen:
                if isinstance(step, Command):
                    shell.run(step)
                elif step.file:
                    Path(step.file).write_text(step.text)
                elif step.language == "python":
                    exec(step.text, variables)
                else:
                    assert " ".join(step.text.split()) in " ".join(capsys.readouterr().out.split())

    return run


@pytest.mark.parametrize("page", QUICK)
def test_a_pages_blocks_run(page, follow):
    assert quick_steps(page)
    follow(quick_steps(page))


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if steps(page) != quick_steps(page)])
def test_all_of_a_page_runs(page, follow):
    follow(steps(page))


@pytest.mark.parametrize("line", ["lilo run two-mugs --order sideways", "python -m absent", "make dinner"])
def test_a_command_that_fails_is_noticed(line, follow):
    with pytest.raises(Exception, match=line.split()[-1]):
        follow([Command(line)])


def test_a_server_that_the_page_did_not_start_is_not_asked(follow):
    with socket.create_server(("127.0.0.1", 0)) as other, pytest.raises(AssertionError, match="starts no server"):
        follow([Command(f"lilo run two-mugs --policy ws://127.0.0.1:{other.getsockname()[1]}?timeout=1")])
