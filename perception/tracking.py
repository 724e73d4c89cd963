"""Keeping the beliefs up to date: each object is followed from where it should be, and searched for if it is gone."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from perception.appraisal import apart, articulated, evidence, take
from perception.beliefs import Belief, expected
from perception.boxes import NO_BOXES, Boxes, clearance, free_travel
from perception.finding import Finder
from perception.looks import Look
from perception.meshless import model_on_points
from perception.models import Thing
from perception.poses import UP, Array, invert, make_pose
from perception.posture import SHUT, Posture
from perception.scene import SURE

_WITHIN_REACH = 0.02  # of the hand or what it holds: such an object may have been moved
_STIRRED_ERROR = 0.004
_SLIP = 0.01  # fingers that have moved this much have lost what they held
_JITTER, _BASELINE = 0.0025, 0.1  # metres that estimates differ by at rest; the seconds that speed is measured over
_RECHECK = 0.75  # an object that has been stirred and fits worse than this is searched for all the same
_FALL = 0.3
_IDENTITY = np.eye(4)


class Tracker:
    def __init__(self, things: Sequence[Thing], furniture: Boxes, finder: Finder) -> None:
        self.beliefs = {thing.name: expected(number, thing) for number, thing in enumerate(things)}
        self.stirred: set[str] = set()  # what the robot may have moved since all the cameras last looked
        self._furniture, self._finder = furniture, finder
        self._unmodelled = [thing.name for thing in things if thing.model is None]
        self._held: str | None = None
        self._handled: str | None = None  # the last that was held, for as long as it is stirred
        self._loose: set[str] = set()  # let go of, and not seen since
        self._posture: Posture | None = None
        self._sightings: dict[str, tuple[float, Array]] = {}  # when and where, of each that has ever been seen

    @property
    def in_doubt(self) -> bool:
        """Whether something that the robot may have moved is not known well."""
        return any(not self.beliefs[name].sure or self.beliefs[name].vague for name in self.stirred)

    def feel(self, posture: Posture) -> None:
        """Bring the beliefs up to date by the robot's own signals: what it holds has moved with it."""
        beliefs, before, self._posture = self.beliefs, self._posture, posture
        if self._held and before:
            if posture.squeezing and abs(posture.opening - before.opening) < _SLIP and posture.opening > SHUT:
                self._move(beliefs[self._held].carried(posture.gripper @ invert(before.gripper)))
            else:
                self._loose.add(self._held)
                self._held = None
        mover = np.vstack([posture.hand, beliefs[self._held].shape if self._held else NO_BOXES])
        for name, belief in beliefs.items():
            near = np.linalg.norm(belief.centre - posture.gripper[:3, 3]) < 0.3 + belief.model.whole.surface.radius
            if name not in self.stirred and near and clearance(mover, _IDENTITY, belief.shape) < _WITHIN_REACH:
                self.stirred.add(name)

    def see(self, look: Look, posture: Posture, everything: bool) -> None:
        """Bring `everything` up to date by a look, or else only what has been stirred."""
        self.feel(posture)
        beliefs = self.beliefs
        names = [name for name in beliefs if everything or name in self.stirred]
        names.sort(key=lambda name: -beliefs[name].model.whole.area)  # a container before its contents
        for belief in beliefs.values():
            if belief.sure:
                take(look, belief)
        self._update(look, [name for name in names if name == self._handled], everything)  # first, as it has moved most
        self._update(look, [name for name in names if name != self._handled], everything)
        for name in self._unmodelled.copy() if everything else ():
            if modelled := model_on_points(look, beliefs[name], self._finder.detect(look, beliefs[name].model.kind)):
                beliefs[name] = modelled
                self._unmodelled.remove(name)
        for name in names:
            self._time(name, look.time)
        at_hand = (each for each in beliefs.values() if each.model.movable and each.name in self.stirred)
        gripped = [each.name for each in at_hand if each.sure and posture.grips(each.shape)]
        self._held = self._held or next(iter(gripped), None)
        if everything:
            self.stirred = {name for name in self.stirred if beliefs[name].speed or name in self._loose}
            self.feel(posture)
        self._handled = self._held or (self._handled if self._handled in self.stirred else None)

    def _update(self, look: Look, names: Sequence[str], everything: bool) -> None:
        beliefs = self.beliefs
        for name in names:
            if name in self._sightings:
                self._move(self._followed(look, beliefs[name], everything))
        if not (doubted := [name for name in names if self._doubted(beliefs[name])]):
            return
        for name in doubted:
            look.release(beliefs[name].number)
        for belief in self._finder.find(look, [beliefs[name] for name in doubted], self._shapes(doubted)):
            beliefs[belief.name] = belief
            self._loose.discard(belief.name)

    def _doubted(self, belief: Belief) -> bool:
        poor = belief.name in self.stirred and belief.model.movable and belief.confidence < _RECHECK
        return belief.name not in self._unmodelled and (poor or not belief.sure)

    def _followed(self, look: Look, belief: Belief, everything: bool) -> Belief:
        name, stirred = belief.name, belief.name in self.stirred
        if stirred and belief.model.movable:
            belief = replace(belief, error=max(belief.error, _STIRRED_ERROR))
        elif not everything:
            return articulated(look, belief, stirred)
        starts = [belief, *self._fallen(belief)] if name == self._handled != self._held else [belief]
        refits = [] if self._under_twin(belief) else [self._refitted(look, each) for each in starts]
        fits = [articulated(look, fit, stirred) for fit in refits if fit is not belief]
        options = [(fit, evidence(look, fit)) for fit in fits]
        if not any(seen.agreement[0] > _RECHECK and not seen.hidden[0] for _, seen in options):
            options.append((fit := articulated(look, belief, stirred), evidence(look, fit)))
        fit, seen = max(options, key=lambda option: option[1].score[0])
        if seen.hidden[0]:
            return replace(belief, confidence=0.0) if name in self._loose else belief
        if (agreement := float(seen.agreement[0])) < SURE:
            return replace(belief, confidence=agreement)
        self._loose.discard(name)
        if stirred or not belief.sure:
            look.release(fit.number)
            take(look, fit)
        return replace(fit, confidence=agreement)

    def _refitted(self, look: Look, belief: Belief) -> Belief:
        """The new fit replaces the old if it is the more precise, or clearly elsewhere."""
        fit = self._finder.refitted(look, belief)
        return fit if fit.error < belief.error or apart(fit, belief) > 3 * fit.error else belief

    def _under_twin(self, belief: Belief) -> bool:
        """Whether an identical object is being set down on it, whose points it would be drawn to."""
        twin = self.beliefs[self._handled or belief.name]
        close = np.linalg.norm((twin.centre - belief.centre)[:2]) < belief.model.whole.surface.radius / 2
        return twin.name != belief.name and twin.model is belief.model and bool(close)

    def _fallen(self, belief: Belief) -> list[Belief]:
        """Straight down on to whatever is below, unless it is there already."""
        below = np.vstack([self._furniture, self._shapes([belief.name])])
        (drop,) = free_travel(belief.shape, _IDENTITY[None], -UP, below, -0.001, _FALL)
        return [belief.carried(make_pose(-drop * UP))] if drop > _STIRRED_ERROR else []

    def _shapes(self, without: Sequence[str]) -> Boxes:
        known = (belief.shape for name, belief in self.beliefs.items() if belief.sure and name not in without)
        return np.vstack([NO_BOXES, *known])

    def _move(self, belief: Belief) -> None:
        """What lies in a drawer or in a held container goes along, so that it is still known when out of sight."""
        before, self.beliefs[belief.name] = self.beliefs[belief.name], belief
        for suffix, site in belief.model.sites.items():
            motion = belief.link_poses[site.link] @ invert(before.link_poses[site.link])
            if (site.link or belief.name == self._held) and abs(motion - _IDENTITY).max() > _JITTER:
                region = before.regions[belief.name + suffix]
                for name, other in self.beliefs.items():
                    inside = (abs((other.centre - region.pose[:3, 3]) @ region.pose[:3, :3]) < region.half_size).all()
                    if inside and other.model.movable and name not in (belief.name, self._held):
                        self.beliefs[name] = other.carried(motion)
                        self.stirred.add(name)

    def _time(self, name: str, time: float) -> None:
        if not (belief := self.beliefs[name]).sure:
            return
        then, place = self._sightings.setdefault(name, (time, belief.centre))
        if time - then >= _BASELINE and belief.model.movable:
            speed = max(float(np.linalg.norm(belief.centre - place)) - _JITTER, 0) / (time - then)
            self._sightings[name] = time, belief.centre
            if speed != belief.speed:
                self.beliefs[name] = replace(belief, speed=speed)
