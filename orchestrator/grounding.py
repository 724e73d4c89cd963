"""Whether a plan concerns the things that an instruction names, by the words it shares with the scene's labels.

A model that is held to a schema names something in the scene whatever it is asked, so its word is not taken for this.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from orchestrator.request import Refusal, Request
from orchestrator.state import InvalidPlan
from orchestrator.symbolic import check
from skills.kinds import Skill
from skills.layout import Layout

_FILLERS = {"the", "of", "and", "in", "on", "at", "to", "next", "region"}  # what labels and names hold besides
_OR_GUESS = "or allow a guess with --implied."


def check_quotes(quotes: Iterable[str], request: Request) -> None:
    """Each quote is the instruction's words for a thing. One that is not from the instruction says nothing about it."""
    layout, said = request.state.layout, _words(request.instruction)
    labels = [(name, words) for name, part in layout.parts.items() for words in part.wordings.values()]
    nouns = set().union(*(_nouns(*label, layout) for label in labels))
    spoken = [_words(words).keys() for name, words in labels if _nouns(name, words, layout) & said.keys()]
    for quote in quotes:
        words = _words(quote).keys()
        fragment = any(words <= label for label in spoken)  # "black", of the "black bowl" that was asked for
        if words and words <= said.keys() and nouns.isdisjoint(words) and not fragment:
            raise Refusal(f"Nothing in the scene is called {quote[:100]!r}. Name what is there, {_OR_GUESS}")


def check_names(skills: Sequence[Skill], request: Request) -> None:
    """`InvalidPlan` if valid skills have the wrong thing, and `Refusal` if the instruction does not say which."""
    layout, said = request.state.layout, _words(request.instruction)
    asked = _without_preparations(skills, request)
    if request.earlier:  # things have moved, so "the left one" no longer tells
        if others := {skill.subject for skill in asked} - {skill.subject for skill in request.earlier}:
            raise InvalidPlan(f"the instruction is not about {min(others)}.")
        return
    chosen = dict(choice for skill in asked for choice in _choices(skill, layout))
    spare = said - sum((_label(name, among, layout) for name, among in chosen.items()), Counter())
    for name, among in chosen.items():
        if not (nouns := _nouns(name, among[name], layout) & said.keys()):
            if _goes_without_saying(name, asked, request):
                continue
            raise InvalidPlan(f"the instruction does not mention {name}.")
        # A zone's name may quote an object's, as `plate_left_region` does, so it is no rival to one.
        rivals = [other for other in among if other != name and (layout.owner(other) or not layout.owner(name))]
        fit = {each: _fit(each, _label(each, among, layout), said) for each in (name, *rivals)}
        cues = {each: _cues(each, request) & (+spare).keys() for each in fit}
        rivals = [other for other in rivals if fit[other] >= fit[name] and cues[other] >= cues[name]]
        tied = [other for other in rivals if (fit[other], cues[other]) == (fit[name], cues[name])]
        plural = any(f"{noun}s" in request.instruction.lower() for noun in nouns)
        for other in rivals:
            if other not in chosen and (plural or other not in tied):
                degree = "as well as" if other in tied else "better than"
                raise InvalidPlan(f"the instruction fits {other} {degree} {name}.")
        if tied and not plural:
            options = " or ".join(_described(each, request) for each in sorted([name, *tied])[:4])
            raise Refusal(f"The instruction could mean {options}. Say which, {_OR_GUESS}")
        if list(fit.values()).count(fit[name]) > 1:
            spare.subtract(cues[name])  # one "left" does not single out both a bowl and a plate


def _without_preparations(skills: Sequence[Skill], request: Request) -> list[Skill]:
    """Nobody has to ask for a move that a later one needs, such as opening a drawer."""
    moves, asked = check(skills, request.state.copy()), list[Skill]()
    for move in moves:
        try:
            check([skill for other in moves if other is not move for skill in other.skills], request.state.copy())
        except InvalidPlan:
            continue
        asked += move.skills
    return asked


def _choices(skill: Skill, layout: Layout) -> Iterator[tuple[str, Mapping[str, str]]]:
    """Each name in a skill, with the names that could have stood there and the words for them."""
    yield skill.subject, skill.kind.subjects(layout)
    if skill.target:
        yield skill.target, skill.kind.targets(layout) or {}


def _goes_without_saying(name: str, skills: Sequence[Skill], request: Request) -> bool:
    """Whether it is the scene's only container, and the instruction does not start to name some other place."""
    layout = request.state.layout
    leads = {words.split()[0] for kind in request.kinds.values() for words in (kind.targets(layout) or {}).values()}
    places = sum(word.startswith(tuple(leads)) for word in request.instruction.lower().split())
    elsewhere = sum(skill.target not in (None, name) for skill in skills)
    return list(layout.serving("place_in")) == [name] and places <= elsewhere


def _fit(name: str, label: Counter[str], said: Counter[str]) -> set[str]:
    """The words of a thing's label and name that were said, with a mark if that is all of its label."""
    return (label + _words(name)).keys() & said.keys() | ({"*"} if label.keys() <= said.keys() else set())


def _label(name: str, among: Mapping[str, str], layout: Layout) -> Counter[str]:
    return _words(among[name] if layout.owner(name) else name)


def _nouns(name: str, wording: str, layout: Layout) -> set[str]:
    """The words that can stand for a thing alone: "drawer" and "cabinet" for "in top drawer of the cabinet"."""
    nouns = " ".join(phrase.split()[-1] for phrase in wording.split(" of "))
    return set(_words(nouns if layout.owner(name) else f"{nouns} {name}"))


def _cues(name: str, request: Request) -> set[str]:
    return set(_words(" ".join(request.whereabouts.get(request.state.layout.owner(name) or "", ()))))


def _described(name: str, request: Request) -> str:
    return f"{name} ({', '.join(phrases)})" if (phrases := request.whereabouts.get(name)) else name


def _words(text: str) -> Counter[str]:
    """A plural counts as its singular."""
    return Counter(word.removesuffix("s") for word in re.findall(r"[^\W\d_]+", text.lower()) if word not in _FILLERS)
