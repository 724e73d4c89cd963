"""Teaching the aligner from the policy's own data. The pictures are real, and the error in the frame is made up."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from stella.aligner import SIDE, SPACING, Aligner, can_align, displacements
from stella.demonstration import Lesson, Take
from stella.errors import StellaError
from stella.pictures import resize
from stella.prefetching import prefetched
from stella.states import poses

_BATCH, _RATE = 48, 1e-2
_RIGHT = 0.4  # the share of frames with no error. With an L1 loss, it makes "none" the answer to any doubt
_STRANGERS, _BLANK = 0.05, 0.01  # shares of live pictures that show another thing, or nothing
_NEAREST = 0.06  # metres from the contact, within which the fingers may have moved the object


class Sightings(NamedTuple):
    """The demonstrations of one skill on an object that stands one way, and the glimpses on the way in to it."""

    camera: np.ndarray  # (3, 4), in the gripper's frame
    keyframes: np.ndarray  # (d, 2, 4, 4): approach and contact
    shown: np.ndarray  # (d, side, side, 3)
    grippers: np.ndarray  # (g, 4, 4)
    glimpses: np.ndarray  # (g, side, side, 3)
    owners: np.ndarray  # (g,) the demonstration whose scene each was taken in


def sightings_in(lessons: Sequence[Lesson]) -> list[Sightings]:
    kinds = defaultdict(list)
    for lesson in lessons:
        shown = lesson.demonstration
        if can_align(shown) and lesson.takes:
            stance = () if shown.moved is None else shown.moved[0, 2, :3].round().astype(int)
            kinds[shown.instruction, *stance].append(lesson)
    if not (groups := [_gather(kind) for kind in kinds.values() if len(kind) > 1]):
        raise StellaError("The aligner learns from picks that `lilo collect` made. Add some, or set aligner_steps=0.")
    return groups


def train_aligner(groups: Sequence[Sightings], steps: int, seed: int, workers: int = 0) -> Aligner:
    torch.manual_seed(seed)
    aligner = Aligner()
    aligner.camera[:] = torch.from_numpy(groups[0].camera)
    aligner.train().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(aligner.parameters(), weight_decay=0.05, fused=True)
    rise = 0.05 if steps > 20 else 0.0  # one of exactly one step would divide by zero
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _RATE, steps, pct_start=rise, anneal_strategy="linear")
    spacing = torch.from_numpy(SPACING).float()
    for *sights, errors, hopeless in prefetched(partial(_batch, groups, seed), range(steps), workers):
        views, angles, wanted = _vary(*aligner.project(*(each.numpy() for each in sights)), errors.float())
        found, scores = aligner(views, angles)
        shares = (1 - (aligner.candidates - wanted[:, None]).abs() / spacing).relu().prod(dim=2)
        shares[hopeless] = 0
        ((found - wanted).abs().mean() + 0.2 * torch.nn.functional.cross_entropy(scores, shares)).backward()
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    return aligner.eval()


def _batch(groups: Sequence[Sightings], seed: int, step: int) -> list[Tensor]:
    """Pairs of pictures, their grippers, the contacts, the errors, and which live pictures say nothing."""
    rng, odds = np.random.default_rng([seed, step]), np.sqrt([len(group.shown) for group in groups])
    pairs = [_pairs(groups[index], 4, rng) for index in rng.choice(len(groups), _BATCH // 4, p=odds / odds.sum())]
    pictures, grippers, contacts, errors = map(np.concatenate, zip(*pairs, strict=True))
    draws = rng.random(_BATCH)
    strange, blank = draws < _STRANGERS, draws > 1 - _BLANK
    pictures[strange, 0] = pictures[::-1][strange, 0]
    pictures[blank, 0] = errors[strange | blank] = 0
    return [torch.from_numpy(each) for each in (pictures, grippers, contacts, errors, strange | blank)]


def _gather(lessons: Sequence[Lesson]) -> Sightings:
    keyframes = np.array([poses(lesson.demonstration.states[:2]) for lesson in lessons])
    shown = np.array([resize(lesson.demonstration.images[0], (SIDE, SIDE)) for lesson in lessons])
    rows = [
        (poses(take.states[[step]])[0], resize(take.images(step)[0], (SIDE, SIDE)), owner)
        for owner, lesson in enumerate(lessons)
        for take in lesson.takes
        for step in _way_in(take, keyframes[owner, 1, :3, 3])
    ]
    first = lessons[0].takes[0]
    assert first.cameras is not None
    camera = first.cameras[0] @ poses(first.states[:1])[0]
    return Sightings(camera, keyframes, shown, *map(np.array, zip(*rows, strict=True)))


def _way_in(take: Take, contact: np.ndarray) -> range:
    return range(max(1, int(np.argmax(np.linalg.norm(take.states[:, :3] - contact, axis=1) < _NEAREST))))


def _pairs(group: Sightings, count: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Each demonstration meets a glimpse from another scene, whose table therefore says nothing.

    A robot goes to where it believes the approach pose is. So the glimpse is one that the error puts near there;
    otherwise the gripper's place in the picture would give the error away.
    """
    which = rng.integers(len(group.shown), size=count)
    errors = rng.normal(0, [0.7, 0.7, 0.55], (count, 3)) * rng.choice([1, 1, 1, 2], (count, 1)) ** [1, 1, 0]
    errors *= rng.random((count, 1)) > _RIGHT
    approaches, contacts = group.keyframes[which].swapaxes(0, 1)
    motions = displacements(errors, contacts)
    wanted = np.linalg.inv(motions) @ approaches
    offsets = (group.grippers[:, :3, 3] - wanted[:, None, :3, 3]) @ wanted[:, :3, :2]
    turns = 3 - wanted[:, :3, :3].reshape(-1, 9) @ group.grippers[:, :3, :3].reshape(-1, 9).T  # the angle, squared
    gaps = np.sqrt(np.einsum("ngi,ngi->ng", offsets, offsets) + 0.05**2 * abs(turns))
    gaps += 0.015 * rng.random(gaps.shape) + (group.owners == which[:, None])
    nearest = gaps.argmin(axis=1)
    pictures = np.stack([group.glimpses[nearest], group.shown[which]], axis=1)
    return pictures, np.stack([motions @ group.grippers[nearest], approaches], axis=1), contacts, errors


def _vary(views: Tensor, angles: Tensor, errors: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Other colours, other light and a mirror, so that it compares the pictures and does not just know the objects."""
    half = len(views) // 2
    views[::2] = views[::2, :, torch.randperm(3)]
    views = views * (0.25 * torch.randn(len(views), 2, 1, 1, 1) + 0.07 * torch.randn(len(views), 2, 3, 1, 1)).exp()
    views[:half], angles[:half, ::3], errors[:half, ::2] = (
        views[:half].flip(-1),
        -angles[:half, ::3],
        -errors[:half, ::2],
    )
    return views, angles, errors
