"""What can be checked of the manual without running it."""

import json
import re
import runpy
import tomllib
from functools import reduce

import pytest
from jinja2 import Environment

import lilo
from lilo.cli.commands import COMMANDS
from lilo.episodes.perception_file import read_perception
from lilo.rigs.robot_file import read_robot
from lilo.tasks.library import read_task
from stella.errors import StellaError
from stella.recipe import load_recipe
from stella.sources import hands

from .pages import NEEDS, PAGES, ROOT, Command, anchors, items, links, spans
from .shell import can_run, is_run, is_set_up, lilo_part, options_of, parse, recipe_of

each_page = pytest.mark.parametrize("page", PAGES)

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
FOLDERS = "docs|examples|lilo|orchestrator|perception|robots|scripts|skills|stella|tests"
REPOSITORY_PATH = re.compile(rf"(?<![\w/.-])(?:{FOLDERS})/[\w/-]*(?:\.(?:py|md|ya?ml|bddl|sh|jinja|json)\b|/$)")


def commands(page):
    return [each for each in items(PAGES[page]) if isinstance(each, Command)]


def read_yaml(path):
    faults = []
    for read in (read_task, read_perception, read_robot, lambda path: load_recipe(str(path))):
        try:
            return read(path)
        except (lilo.InputError, StellaError) as error:
            faults.append(str(error))
    pytest.fail("\n".join(["No reader takes it.", *faults]))


@each_page
def test_each_command_is_run_or_says_what_it_needs(page):
    left = [c.line for c in commands(page) if not (c.marked or c.inline or c.is_form or is_set_up(c) or can_run(c))]
    assert not left, f"End each line in `# needs ...`, with one of {NEEDS}."


@pytest.mark.parametrize(
    "line",
    [
        "wget archive.zip",
        "lilo run two-mugs --policy ws://gpu:8000",
        "lilo run two-mugs --planner endpoint",
        "lilo eval two-mugs --ray head:6379",
        "lilo doctor --robot robot.yaml",
    ],
)
def test_a_command_that_would_leave_this_machine_has_to_be_marked(line):
    assert not can_run(Command(line))


@each_page
def test_each_command_is_one_that_exists(page):
    for command in commands(page):
        words = command.words
        if part := lilo_part(words):
            name = None if part[0].startswith("-") else part[0]
            assert {word for word in part if word.startswith("--")} <= options_of(name), command.line
            if not (command.inline or command.is_form):
                parse(words)
        elif words[0] == "make":
            for step in recipe_of(words):
                parse(step.words)
        elif "pip" in words:
            extras = re.findall(r"(?:\.|lilo-stella)\[([a-z,-]+)\]", command.line)
            assert {name for each in extras for name in each.split(",")} <= PROJECT["optional-dependencies"].keys()


@each_page
def test_each_snippet_is_read_by_what_it_is_for(page, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for snippet in (each for each in items(PAGES[page]) if not isinstance(each, Command)):
        match snippet.language:
            case "yaml":
                (path := tmp_path / "snippet.yaml").write_text(snippet.text)
                for readers_own in re.findall(r"(?<=~/)[\w/]+|[\w-]+\.(?:glb|npz|png|pt)\b", snippet.text):
                    (tmp_path / readers_own).mkdir(parents=True, exist_ok=True)  # it only has to exist
                read_yaml(path)
            case "json":
                hands._Description.model_validate(json.loads(snippet.text))
            case "jinja":
                Environment().from_string(snippet.text)
            case "python":
                compile(snippet.text, page, "exec")
            case language:
                assert language in ("text", "output", "mermaid")
                assert not re.search(r"^(lilo|make|python) ", snippet.text, re.MULTILINE), "Commands go in `sh`."


@each_page
def test_links_lead_somewhere(page):
    for link in links(PAGES[page]):
        file, _, anchor = link.partition("#")
        target = PAGES[page].parent / file if file else PAGES[page]
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@each_page
def test_the_files_names_and_options_that_a_page_mentions_exist(page):
    texts = [*spans(PAGES[page]), *(command.line for command in commands(page))]
    assert not [path for text in texts for path in REPOSITORY_PATH.findall(text) if not (ROOT / path).exists()]
    for name in re.findall(r"`lilo\.([A-Z][\w.]*|\w+(?=\())", PAGES[page].read_text()):
        reduce(getattr, name.split("."), lilo)
    known = set().union(*map(options_of, [None, *COMMANDS]))
    mentioned = {option for span in spans(PAGES[page]) for option in re.findall(r"^--[a-z-]+(?= |$)", span)}
    assert mentioned - {word for command in commands(page) for word in command.words} <= known


def test_the_pages_that_the_code_names_exist():
    sources = (path for folder in FOLDERS.split("|") for path in (ROOT / folder).rglob("*.py"))
    assert {name for path in sources for name in re.findall(r"\bdocs/([\w-]+\.md)", path.read_text())} <= PAGES.keys()


def test_the_readme_lists_each_page():
    listed = {link.partition("#")[0].removeprefix("docs/") for link in links(PAGES["README.md"])}
    assert PAGES.keys() - listed == {"README.md"}


def test_the_reference_has_each_public_name():
    assert {f"lilo.{name}" for name in lilo.__all__} <= {span.partition("(")[0] for span in spans(PAGES["python.md"])}


def test_each_example_is_used_by_a_test_or_by_a_command_that_is_run():
    tests = [path.read_text() for path in (ROOT / "tests").rglob("*.py") if path.parent.name != "docs"]
    used = "\n".join([*tests, *(command.line for page in PAGES for command in commands(page) if is_run(command))])
    files = (path for path in (ROOT / "examples").rglob("*.*") if path.suffix != ".pyc")
    unused = [path for path in files if not re.search(rf"[\"/. ]{path.stem}(\{path.suffix}|[\":])", used)]
    named = "\n".join(path.read_text() for path in (ROOT / "examples").glob("*.yaml") if path not in unused)
    assert not [path.name for path in unused if f"{path.stem}:" not in named]


def test_the_state_diagram_is_the_machines():
    drawn = runpy.run_path(ROOT / "scripts/draw_machine.py")["diagram"]()
    assert f"```mermaid\n{drawn}\n```" in PAGES["architecture.md"].read_text(), "Run scripts/draw_machine.py."
