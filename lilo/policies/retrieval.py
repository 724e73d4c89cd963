"""Where the two systems meet: each retrieved demonstration is a way to do the skill."""

from functools import cached_property

import numpy as np

from lilo.policies.fitting import (
    Examples,
    fit_fallen,
    fit_joint,
    fit_pick,
    fit_place,
    fit_push,
    fit_rigidly,
    is_fallen,
    is_plain,
)
from lilo.tasks.catalog import CATEGORIES, category_of
from skills.builtin import Articulate, Pick, Place, Push
from skills.failures import AttemptFailed, Cause
from skills.kinds import Skill
from skills.situation import Situation
from skills.ways import Way
from stella.demonstration import Demonstration
from stella.pool import Pool
from stella.states import OPENING

_FITS = {Place: fit_place, Push: fit_push, Articulate: fit_joint}
_BESIDE = " beside the "


class PoolGuide:
    """Implements `Guide`."""

    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self._examples: dict[str, Examples] = {}

    def demonstrations(self, skill: Skill) -> list[Demonstration]:
        """Those of this very skill and, for a place, the plain ones that take another object to the same target.

        A demonstration sets the approach pose, so one that is merely worded alike will not do.
        """
        own = self.pool.exact(skill.instruction)
        if not isinstance(skill.kind, Place):
            return own
        target = skill.instruction.removeprefix(f"place {CATEGORIES[category_of(skill.subject)].label}")
        wanted = _BESIDE if target.startswith(_BESIDE) else f"{target}\n"
        alike = (each for each in self.pool.instructions if wanted in f"{each}\n" and each != skill.instruction)
        return own + [each for instruction in alike for each in self.pool.exact(instruction) if is_plain(each)]

    def ways(self, skill: Skill, situation: Situation, rng: np.random.Generator) -> list[Way]:
        if not (examples := self._examples_for(skill)):
            raise AttemptFailed(Cause.NO_DEMONSTRATION)
        if isinstance(skill.kind, Pick):
            places = [self._examples_for(later) for later in situation.upcoming[:1] if later.carried]
            fallen = is_fallen(examples, situation.scene.bodies[skill.subject].pose)
            borrowed = fit_fallen(self._grasps, skill, situation, rng) if fallen else []
            return fit_pick(examples, skill, situation, rng, *places) + borrowed
        return _FITS.get(type(skill.kind), fit_rigidly)(examples, skill, situation, rng)

    @cached_property
    def _grasps(self) -> Examples:
        """A pick from straight above for each width of grasp, to the nearest 3 mm."""
        groups = (self.pool.exact(each) for each in self.pool.instructions if each.startswith("pick "))
        picks = (each for group in groups for each in group if is_plain(each, 0.99))
        widths = {round(each.states[-1, OPENING] / 0.003): each for each in sorted(picks, key=lambda each: -each.cost)}
        return Examples(list(widths.values()), 0)

    def _examples_for(self, skill: Skill) -> Examples:
        if skill.instruction not in self._examples:
            own = len(self.pool.exact(skill.instruction))
            self._examples[skill.instruction] = Examples(self.demonstrations(skill), own)
        return self._examples[skill.instruction]
