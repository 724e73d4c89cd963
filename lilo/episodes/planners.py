"""What `--planner` names, and the check that stands between any planner and the robot."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from urllib.parse import urlsplit

from pydantic import BaseModel, ValidationError

from lilo.errors import InputError, unknown
from lilo.options import SYMBOLIC, Options
from lilo.plugins import import_object, is_reference
from lilo.tasks.sequences import parse_skill
from orchestrator import prompt
from orchestrator.grounding import check_names, check_quotes
from orchestrator.request import Planner, Refusal, Rejection, Request
from orchestrator.state import InvalidPlan
from orchestrator.symbolic import check
from skills.builtin import make_skill
from skills.kinds import Skill
from stella import chat, local_chat

MAX_ANSWERS = 3


@dataclass(frozen=True)
class Verdict:
    skills: list[Skill]  # none if there is a problem
    rejected: list[Rejection]
    first: list[Skill]  # the first answer, if it could be carried out at all
    problem: str | None = None


class _Answer(BaseModel):
    things: list[str]
    steps: list[str]


class _Quoted(list[str]):
    """Steps, with the instruction's words for the things that it mentions."""

    def __init__(self, answer: _Answer) -> None:
        super().__init__(answer.steps)
        self.things = answer.things


class ChatPlanner:
    """Implements `Planner`."""

    def __init__(self, model: chat.Chat) -> None:
        self._model = model

    def plan(self, request: Request) -> list[str]:
        messages = prompt.messages(request)
        if request.picture is not None:
            messages[-1]["content"] = [chat.picture(request.picture), {"type": "text", "text": messages[-1]["content"]}]
        try:
            answer = _Answer.model_validate_json(self._model(messages, prompt.schema(request)))
        except ValidationError:
            raise InvalidPlan('the answer is not JSON with the lists "things" and "steps".') from None
        if len(answer.steps) > (most := prompt.most_steps(request)):
            raise InvalidPlan(f"the answer has over {most} steps, and may have been cut short.")
        return _Quoted(answer)


def load_planner(options: Options) -> Planner:
    given = options.planner
    if isinstance(given, str):
        return _load_named(given, options.model, options.api_key, options.planner_timeout)
    return _checked(given)


def ask(planner: Planner, request: Request, implied: bool) -> Verdict:
    """A checked plan in the planner's own order, or why there is none. Each fault goes back to it, within a bound."""
    rejected, first = list[Rejection](), list[Skill]()
    for _ in range(MAX_ANSWERS):
        steps: Sequence[str] = []
        try:
            steps = planner.plan(replace(request, state=request.state.copy(), rejected=tuple(rejected)))
            if not isinstance(steps, list | tuple) or not all(isinstance(step, str) for step in steps):
                raise InputError(f"A planner must return a list of steps as text, not {steps!r:.100}.")
            check(skills := _with_picks(steps, request), request.state.copy())
            first = first if rejected else skills
            if isinstance(steps, _Quoted) and not (implied or request.earlier):
                check_quotes(steps.things, request)
            if not steps:
                raise Refusal("The planner found no way to follow the instruction in this scene. Reword it.")
            if not implied:
                check_names(skills, request)
            return Verdict(skills, rejected, first)
        except InvalidPlan as error:
            rejected.append(Rejection(list(steps), str(error)))
            if rejected[-1] in rejected[:-1]:  # it is not listening
                break
        except Refusal as error:
            return Verdict([], rejected, first, str(error))
    problem = f"None of the planner's {len(rejected)} answers will do. In the last, {rejected[-1].reason}"
    return Verdict([], rejected, first, f"{problem} Name things as the scene does, or use a stronger model.")


def _with_picks(steps: Sequence[str], request: Request) -> list[Skill]:
    layout, skills = request.state.layout, list[Skill]()
    for step in steps:
        try:
            skill = parse_skill(step, layout, request.kinds)
        except InputError as error:
            raise InvalidPlan(f"{step[:100]!r} is not a step. {error}") from None
        if skill.carried and not (skills and skills[-1].picks):
            skills.append(make_skill(request.kinds["pick"], layout, skill.subject))
        skills.append(skill)
    return skills


@lru_cache(maxsize=1)
def _load_named(name: str, model: str | None, api_key: str | None, timeout: float) -> Planner:
    if name == "local":
        if not model:
            raise InputError("--planner local needs --model, a hub name or a folder.")
        return ChatPlanner(local_chat.LocalChat(model))
    if name == "endpoint" or name.startswith(("http://", "https://")):
        if urlsplit(name).query or "@" in urlsplit(name).netloc:
            raise InputError("Give the planner's base URL without a login or a query, and its key in OPENAI_API_KEY.")
        url = None if name == "endpoint" else name
        return ChatPlanner(chat.EndpointChat(model, url, api_key, timeout=timeout))
    if not is_reference(name):
        error = unknown("planner", name, [SYMBOLIC, "endpoint", "local"])
        raise InputError(f"{error} An endpoint's base URL or module:object works too.")
    return _checked(import_object(name))


def _checked(planner: Planner) -> Planner:
    if not callable(getattr(planner, "plan", None)):
        raise InputError("A planner needs a method `plan(request)`.")
    return planner
