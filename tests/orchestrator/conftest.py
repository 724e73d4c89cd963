from random import Random

import pytest

from lilo.tasks.catalog import make_layout
from lilo.tasks.sequences import parse_skill
from orchestrator.state import InvalidPlan, State
from orchestrator.symbolic import check
from skills.builtin import KINDS

NAMES = {
    "bowl": "akita_black_bowl_1",
    "cup": "white_bowl_1",
    "box": "cookies_1",
    "butter": "butter_1",
    "plate": "plate_1",
    "basket": "basket_1",
    "inside": "basket_1_contain_region",
    "roof": "wooden_cabinet_1_top_side",
    "top": "wooden_cabinet_1_top_region",
    "middle": "wooden_cabinet_1_middle_region",
    "bottom": "wooden_cabinet_1_bottom_region",
    "door": "microwave_1",
    "oven": "microwave_1_heating_region",
    "stove": "flat_stove_1",
}


class Pantry:
    """A layout with something for every kind of skill, written about in short names."""

    def __init__(self):
        things = [name for name in NAMES.values() if name.endswith("_1")]
        self.layout = make_layout([*things, "wooden_cabinet_1"], ["corner"])

    def facts(self, text):
        return [tuple(NAMES.get(word, word) for word in fact.split()) for fact in text.split(",") if fact]

    def state(self, text=""):
        return State(self.layout, self.facts(text))

    def skills(self, text):
        """Each place comes with its pick."""
        skills = []
        for words in self.facts(text):
            skill = parse_skill(" ".join(words), self.layout)
            skills += [*self.skills(f"pick {skill.subject}"), skill] if skill.carried else [skill]
        return skills

    def wander(self, start, length, seed):
        """A random valid sequence of that many moves, and the state that it leaves."""
        random, skills, state = Random(seed), [], start.copy()
        while length:
            kind = random.choice(
                [kind for kind in KINDS.values() if kind.name != "pick" and kind.subjects(self.layout)]
            )
            subject = random.choice(list(kind.subjects(self.layout)))
            target = random.choice(list(kind.targets(self.layout) or [""]))
            if target == subject or kind.targets(self.layout) == {}:
                continue
            try:
                check(move := self.skills(f"{kind.name} {subject} {target}"), after := state.copy())
            except InvalidPlan:
                continue
            skills, state, length = skills + move, after, length - 1
        return skills, state


@pytest.fixture(scope="session")
def pantry():
    return Pantry()
