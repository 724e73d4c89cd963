"""A request as a chat model reads it, and the schema that holds its answer to the scene's skills and names."""

import json
from typing import Any

from orchestrator.request import Request
from orchestrator.whereabouts import labels
from skills.builtin import Articulate, Pick

_SYSTEM = """You plan for a robot arm. Answer in JSON.
"steps": what the robot has to do, in the order asked for, and nothing more; none if it cannot be done.
"things": each physical thing that the instruction mentions, in the instruction's own words, whether or not it is there.
A place step includes picking the object up.
A drawer or door is shut unless said otherwise, and must be open before anything goes in or out.
Left, right, front and back are as seen by someone who faces the robot."""

_EXAMPLE_SCENE = """Skills:
place_in OBJECT locker_1_upper_region|locker_1_lower_region
place_on OBJECT table|board_1
open|close locker_1_upper_region|locker_1_lower_region
turn_on|turn_off lamp_1
Things:
apple_1: apple (left)
apple_2: apple (right, next to the lamp)
spoon_1: spoon (front, on the board)
lamp_1: lamp (right)
board_1: board (front)
locker_1: locker (back)"""
_EXAMPLES = {
    "put the pear on the board": (["pear", "board"], []),
    "switch on the lamp and put the spoon in the lower locker": (
        ["lamp", "spoon", "locker"],
        ["turn_on lamp_1", "open locker_1_lower_region", "place_in spoon_1 locker_1_lower_region"],
    ),
    "shut the upper locker": (["locker"], ["close locker_1_upper_region"]),
    "pick up the apple next to the lamp and set it on the board": (
        ["apple", "lamp", "board"],
        ["place_on apple_2 board_1"],
    ),
}


def messages(request: Request) -> list[dict[str, Any]]:
    """What is the same for all requests comes first, for servers that cache it."""
    turns = [{"role": "system", "content": _SYSTEM}]
    for number, (instruction, (things, steps)) in enumerate(_EXAMPLES.items()):
        scene = "" if number else f"{_EXAMPLE_SCENE}\n"
        turns.append({"role": "user", "content": f"{scene}Instruction: {instruction}"})
        turns.append({"role": "assistant", "content": json.dumps({"steps": steps, "things": things})})
    lines = ["A new scene.", *_scene(request), f"Instruction: {' '.join(request.instruction.split())}"]
    if request.failed:
        lines.append(f"The plan was: {', '.join(str(skill) for skill in request.earlier if not skill.picks)}.")
        lines.append(f"The robot could not do: {', '.join(map(str, request.failed))}. Plan the rest in another way.")
    for rejection in request.rejected:
        lines.append(f"The steps {json.dumps(list(rejection.steps))} are wrong: {rejection.reason} Give other steps.")
    return [*turns, {"role": "user", "content": "\n".join(lines)}]


def most_steps(request: Request) -> int:
    """Enough to move each object and joint twice. Without a bound, a small model may repeat itself for minutes."""
    layout, kinds = request.state.layout, request.kinds.values()
    joints = {name for kind in kinds if isinstance(kind, Articulate) for name in kind.subjects(layout)}
    return 2 * (len(layout.objects) + len(joints))


def schema(request: Request) -> dict[str, Any]:
    """Steps are held by a pattern, because servers limit the size of an enum and a large scene has too many."""
    forms = (" ".join(f"({'|'.join(names)})" for names in form) for form in _forms(request))
    patterns = {"steps": f"^({'|'.join(forms)})$", "things": "^[A-Za-z ]{1,60}$"}
    return {
        "type": "object",
        "properties": {
            key: {"type": "array", "items": {"type": "string", "pattern": pattern}, "maxItems": most_steps(request) + 1}
            for key, pattern in patterns.items()
        },
        "required": list(patterns),
        "additionalProperties": False,
    }


def _forms(request: Request) -> list[list[tuple[str, ...]]]:
    """The choices for each word of a step. Verbs that take the same arguments share a form."""
    layout, verbs = request.state.layout, dict[tuple[tuple[str, ...], ...], list[str]]()
    for kind in request.kinds.values():
        arguments = tuple(tuple(names) for names in (kind.subjects(layout), kind.targets(layout)) if names is not None)
        if all(arguments) and not isinstance(kind, Pick):
            verbs.setdefault(arguments, []).append(kind.name)
    return [[tuple(names), *arguments] for arguments, names in verbs.items()]


def _scene(request: Request) -> list[str]:
    layout, names = request.state.layout, labels(request.state.layout)
    graspable = tuple(request.kinds["pick"].subjects(layout))
    short = {tuple(names): "THING", tuple(layout.objects): "OBJECT", graspable: "OBJECT"}
    things = [f"{name}: {label} ({', '.join(request.whereabouts[name]) or 'centre'})" for name, label in names.items()]
    skills = [
        " ".join(["|".join(verbs), *(short.get(each, "|".join(each)) for each in arguments)])
        for verbs, *arguments in _forms(request)
    ]
    joints = [" ".join(fact) for fact in request.state.facts if len(fact) == 2]
    return ["Skills:", *skills, "Things:", *things, *[f"Now: {', '.join(joints)}"] * bool(joints)]
