"""Planning from words: faults against a scripted server, and the whole path against real models."""

import json
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from urllib.request import urlopen

import pytest

import lilo
from lilo.api import prepare
from lilo.episodes.planners import MAX_ANSWERS
from lilo.options import Options
from lilo.runs.folder import RunFolder
from lilo.tasks.library import find_task
from skills.builtin import KINDS

KEY, SMALL = "sk-not-a-real-key", "HuggingFaceTB/SmolLM2-135M-Instruct"
SCENE = """
version: 1
instruction: put the butter in the top drawer
arena: kitchen
objects:
  butter_1: {x: [-0.2, -0.18], y: [0.02, 0.04]}
  alphabet_soup_1: {x: [-0.05, -0.03], y: [0.08, 0.1]}
  akita_black_bowl_1: {x: [0.08, 0.1], y: [0.0, 0.02]}
  akita_black_bowl_2: {x: [0.08, 0.1], y: [0.25, 0.27]}
  basket_1: {x: [-0.2, -0.18], y: [0.25, 0.27]}
  wooden_cabinet_1: {x: [0.0, 0.01], y: [-0.3, -0.29], yaw: [3.14, 3.14]}
goal: [in butter_1 wooden_cabinet_1_top_region]
"""
OPEN, STOW = "open wooden_cabinet_1_top_region", "place_in butter_1 wooden_cabinet_1_top_region"


def in_basket(name):
    return f"place_in {name} basket_1_contain_region"


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    (path := tmp_path_factory.mktemp("scene") / "pantry.yaml").write_text(SCENE)
    return path


@pytest.fixture
def answering(chat_server):
    """Scripts the server's answers, and gives the options for asking it."""

    def script(*answers, things=()):
        for steps in answers:
            chat_server.say(steps if isinstance(steps, str) else json.dumps({"things": things, "steps": steps}))
        return {"planner": chat_server.url, "model": "scripted", "api_key": KEY}

    return script


@pytest.mark.parametrize("first_and_second", [("butter_1", "alphabet_soup_1"), ("alphabet_soup_1", "butter_1")])
def test_the_planners_order_is_kept_and_picks_are_added(scene, answering, first_and_second):
    first, second = first_and_second
    options = answering([in_basket(first), in_basket(second)], things=["butter", "soup"])
    steps = lilo.plan(scene, instruction=f"put the {first[:-2]} in the basket before the {second[:-2]}", **options)
    assert steps == [f"pick {first}", in_basket(first), f"pick {second}", in_basket(second)]


@pytest.mark.parametrize(
    ("mistake", "reason"),
    [
        ([STOW], "a drawer that is not open"),
        (["juggle butter_1"], "Unknown skill 'juggle'"),
        ([in_basket("banana_1")], "Unknown object 'banana_1'"),
        ([OPEN, STOW.replace("butter", "alphabet_soup")], "does not mention alphabet_soup_1"),
        ([step.replace("top", "middle") for step in (OPEN, STOW)], "fits wooden_cabinet_1_top_region better"),
        ([OPEN] * 17, "over 16 steps"),
        ("Sure! First,", "not JSON"),
    ],
)
def test_a_bad_answer_goes_back_to_the_model_with_its_reason(scene, answering, chat_server, mistake, reason):
    assert lilo.plan(scene, **answering(mistake, [OPEN, STOW])) == [OPEN, "pick butter_1", STOW]
    first, second = (request["messages"][-1]["content"] for _, request in chat_server.requests)
    assert reason in second.removeprefix(first)


def test_a_quote_of_half_a_name_is_not_an_unknown_thing(scene, answering):
    step, words = in_basket("alphabet_soup_1"), "put the alphabet soup in the basket"
    assert lilo.plan(scene, instruction=words, **answering([step], things=["alphabet", "soup"]))[-1] == step


@pytest.mark.parametrize(
    ("instruction", "things", "answers", "message"),
    [
        ("put the banana in the basket", ["banana"], [[in_basket("butter_1")]], "Nothing in the scene is called"),
        ("put the black ball in the basket", ["black"], [[in_basket("butter_1")]], "Nothing in the scene is called"),
        ("put the banana in the basket", [], [[in_basket("butter_1")]] * 2, "does not mention butter_1"),
        ("put the bowl in the basket", [], [[in_basket("akita_black_bowl_1")]], "could mean akita_black_bowl_1 .* or"),
        ("sing", [], [[]], "found no way"),
        ("stow the butter", [], [[STOW] * n for n in range(1, MAX_ANSWERS + 1)], "None of the planner's 3 answers"),
    ],
)
def test_an_instruction_with_no_good_plan_ends_with_a_message_and_no_run(
    scene, answering, chat_server, tmp_path, instruction, things, answers, message
):
    options = answering(*answers, things=things)
    with pytest.raises(lilo.InputError, match=message):
        lilo.run(scene, instruction=instruction, policy="teacher", out=tmp_path / "run", **options)
    assert len(chat_server.requests) == len(answers)
    assert not (tmp_path / "run").exists()


def test_the_only_container_goes_without_saying(short_task, answering):
    assert len(lilo.plan(short_task, instruction="put the butter away", **answering([in_basket("butter_1")]))) == 2


def test_a_side_singles_out_a_twin_and_implied_allows_a_guess(scene, answering):
    left, right = ([in_basket(f"akita_black_bowl_{number}")] for number in (1, 2))
    assert lilo.plan(scene, instruction="put the right bowl in the basket", **answering(left, right))[1:] == right
    assert lilo.plan(scene, instruction="put a bowl in the basket", implied=True, **answering(left))[1:] == left


def test_the_model_is_held_to_the_scene_and_may_see_it(scene, answering, chat_server):
    lilo.plan(scene, picture=True, **answering([OPEN, STOW]))
    ((_, request),) = chat_server.requests
    assert request["messages"][-1]["content"][0]["image_url"]["url"].startswith("data:image/png;base64,")
    pattern = request["response_format"]["json_schema"]["schema"]["properties"]["steps"]["items"]["pattern"]
    assert re.match(pattern, STOW)
    assert not re.match(pattern, in_basket("banana_1"))
    assert not re.match(pattern, "open butter_1")


def test_eval_scores_plans_and_only_checked_ones_move_the_robot(scene, answering, chat_server, tmp_path):
    good = [OPEN, STOW]
    options = answering(good, [STOW], good, [OPEN], [STOW], [STOW])
    chat_server.reply({"error": {"message": f"Broke on {KEY}"}}, 400)
    summary = lilo.evaluate(scene, policy="teacher", trials=5, out=tmp_path, **options)
    assert (summary["plan_success_rate"], summary["first_plan_success_rate"]) == (2 / 4, 1 / 4)
    _, episodes, (error,) = RunFolder(tmp_path).read()
    assert [episode.strict_success for episode in episodes] == [True, True, False, False]
    assert (episodes[2].success, episodes[2].planning.unmet) == (False, ["in butter_1 wooden_cabinet_1_top_region"])
    assert (episodes[3].control_steps, episodes[3].progress) == (0, 0)
    assert "status 400" in error.error
    lilo.report(tmp_path, failures=0)
    assert not any(KEY.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_a_right_first_answer_counts_even_if_the_check_doubts_it(scene, answering):
    summary = lilo.evaluate(scene, policy="teacher", trials=1, **answering([OPEN, STOW], things=["put"]))
    assert (summary["plan_success_rate"], summary["first_plan_success_rate"]) == (0, 1)


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (lambda server: server.reply({}, delay=1), "no answer in 0.3 s"),
        (lambda server: server.reply({"error": {"message": KEY}}, 429), "rate limit"),
        (lambda server: server.say(None, refusal="I cannot."), "refused"),
        (lambda server: server.say('{"thi', "length"), "cut off"),
    ],
)
def test_a_fault_of_the_server_is_one_line_and_status_2(scene, chat_server, in_process, script, message):
    for _ in range(3):  # the client tries again twice
        script(chat_server)
    seconds = 0.3 if "0.3" in message else 60
    options = f"--planner {chat_server.url} --model m --api-key {KEY} --planner-timeout {seconds}"
    status, printed = in_process(f"run {scene} --policy teacher {options}")
    assert (status, printed.err.count("\n")) == (2, 1)
    assert message in printed.err
    assert KEY not in printed.out + printed.err


def test_your_own_planner_goes_through_the_same_check(scene):
    class Learner:
        def plan(self, request):
            return [OPEN, STOW] if request.rejected else [STOW]

    assert lilo.plan(scene, planner=Learner()) == [OPEN, "pick butter_1", STOW]


@pytest.fixture
def llama_server(examples, tmp_path):
    if not (program := shutil.which("llama-server")):
        pytest.skip("llama.cpp is not installed.")
    subprocess.run([sys.executable, examples.parent / "scripts/to_gguf.py", SMALL, tmp_path / "m.gguf"], check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    line = [program, "-m", tmp_path / "m.gguf", "--host", "127.0.0.1", "--port", str(port), "-t", "1", "--temp", "0"]
    with subprocess.Popen(line) as server:
        while server.poll() is None:
            with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/health"):
                break
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}/v1"
        server.terminate()


@pytest.mark.parametrize("served", [True, False])
def test_a_real_small_model_names_only_what_the_scene_has(short_task, request, served):
    planner = request.getfixturevalue("llama_server") if served else "local"
    name, task = find_task(short_task)
    planning = prepare(name, task, None, None, Options(planner=planner, model=SMALL, planner_timeout=600)).planning
    steps = [*planning.steps, *(step for rejection in planning.rejected for step in rejection.steps)]
    assert steps
    assert {word for step in steps for word in step.split()} <= {*KINDS, *task.layout.parts}
