"""Seeing where the object really is, by comparing the wrist view with the demonstration's first picture.

Both pictures are projected onto one plane: that of the fingertips at the demonstration's first contact. If the frame of
the state is right, the object then lies at the same place in each. A small network reads off how far it is out.
"""

from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from scipy.spatial.transform import Rotation
from torch import Tensor, nn
from torch.nn import functional

from stella import files
from stella.demonstration import Demonstration
from stella.errors import reading
from stella.pictures import resize
from stella.states import COMMANDED_OPENING, OPENING, poses

ALIGNER_FILE = "aligner.safetensors"
SIDE = 64  # pixels, of the pictures that it compares
UNITS = np.array([0.02, 0.02, 0.25])  # of an error: metres along the plane's x and y, and radians about its z
_CELL, _CELLS, _PATCH = 0.009, 24, 12  # metres along a cell, and cells along the live view and the demonstration's
_TURN, _TURNS = 0.16, 5  # radians between the turns that are tried, and their number
_OPEN, _THINNEST = 0.04, 0.0025  # metres between the fingers: of an open hand, and around anything that is held
SPACING = np.array([_CELL, _CELL, _TURN]) / UNITS  # between candidates


def can_align(demonstration: Demonstration) -> bool:
    """Only if an open hand takes hold of something.

    A place's frame is moved on purpose, to suit the grasp or to find free room. A drawer, which a fist moves, may be
    anywhere along its way, and would look like an error.
    """
    states = demonstration.states
    takes_hold = states[0, COMMANDED_OPENING] > _OPEN and states[:, OPENING].min() > _THINNEST
    return bool(demonstration.source == "robot" and takes_hold)


def displacements(errors: np.ndarray, contacts: np.ndarray) -> np.ndarray:
    """(n, 4, 4): the level motions that look like `errors` on the planes of `contacts`. They turn about the contact."""
    seen, axes, points = errors * UNITS, contacts[:, :3, :3], contacts[:, :3, 3:]
    upright = np.minimum(axes[:, 2, 2:], -0.5)  # a level motion hardly shows on a plane that stands on end
    shifts = axes[:, :2, :2] @ seen[:, :2, None]
    shifts -= axes[:, :2, 2:] * (axes[:, 2:, :2] @ seen[:, :2, None]) / upright[..., None]
    motions = np.tile(np.eye(4), (len(errors), 1, 1))
    motions[:, :3, :3] = Rotation.from_rotvec(seen[:, 2:] * upright * [0, 0, 1]).as_matrix()
    motions[:, :3, 3:] = points - motions[:, :3, :3] @ points
    motions[:, :2, 3:] += shifts
    return motions


class Aligner(nn.Module):
    camera: Tensor  # (3, 4): the wrist view's projection of points in the gripper's frame
    _plane: Tensor
    _turnings: Tensor
    candidates: Tensor  # (turns x shifts x shifts, 3): the errors that are tried

    def __init__(self) -> None:
        super().__init__()
        layers = (3, 16, 4, 2), (16, 16, 3, 1), (16, 16, 3, 1)
        self.describe = nn.Sequential(*(_convolution(*layer) for layer in layers), nn.Conv2d(16, 8, 1))
        self.window = nn.Parameter(torch.full((_PATCH, _PATCH), 0.1))
        self.judge = nn.Sequential(nn.Linear(13, 64), nn.SiLU(), nn.Linear(64, 64), nn.SiLU(), nn.Linear(64, 3))
        x, y = torch.meshgrid(*2 * [_steps(2 * _CELLS, _CELL / 2)], indexing="xy")
        turns, shifts = _steps(_TURNS, _TURN), _steps(_CELLS - _PATCH + 1, _CELL)
        back = torch.from_numpy(Rotation.from_rotvec(np.outer(-turns, [0, 0, 1])).as_matrix()[:, :2]).float()
        turnings = functional.affine_grid(back, [_TURNS, 1, _PATCH, _PATCH], align_corners=False)
        self.register_buffer("camera", torch.zeros(3, 4))
        for name, constant in {
            "_plane": torch.stack([x, y, 0 * x, 1 + 0 * x]).flatten(1),
            "_turnings": turnings.flatten(0, 1),
            "candidates": torch.cartesian_prod(turns, shifts, shifts).flip(1) / torch.from_numpy(UNITS).float(),
        }.items():
            self.register_buffer(name, constant, persistent=False)

    def forward(self, views: Tensor, angles: Tensor) -> tuple[Tensor, Tensor]:
        """From what `project` gives: errors (n, 3) along the plane's axes, and a score for each of the candidates."""
        count, rim = len(views), _CELLS - _PATCH
        live, shown = self.describe(views[:, 0] - 0.4), self.describe(views[:, 1, :, rim:-rim, rim:-rim] - 0.4)
        turned = functional.grid_sample(
            shown * self.window, self._turnings.expand(count, -1, -1, -1), align_corners=False
        )
        patches = turned.unflatten(2, (_TURNS, _PATCH)).transpose(1, 2)
        spectra = torch.fft.rfft2(live)[:, None] * torch.fft.rfft2(patches, live.shape[2:]).conj()
        scores = torch.fft.irfft2(spectra.sum(dim=2))[..., : rim + 1, : rim + 1].flatten(1)
        belief = scores.softmax(dim=1)
        mean = belief @ self.candidates
        spread = ((belief @ self.candidates**2 - mean**2).clamp(min=1e-4)).sqrt()
        evidence = torch.cat([3 * mean.abs(), 3 * spread, scores.amax(dim=1, keepdim=True) / 10, angles], dim=1)
        return mean * 1.2 * self.judge(evidence.detach()).sigmoid(), scores

    def project(self, pictures: np.ndarray, grippers: np.ndarray, contacts: np.ndarray) -> tuple[Tensor, Tensor]:
        """Pairs of pictures (n, 2, side, side, 3), live first, taken at `grippers` (n, 2, 4, 4), on their planes.

        The second result holds two vectors in each plane's axes: to the live gripper, and up.
        """
        from_plane = torch.from_numpy(np.linalg.inv(grippers) @ contacts[:, None]).float().flatten(0, 1)
        points = self.camera @ from_plane @ self._plane
        grid = (2 * points[:, :2] / points[:, 2:].clamp(min=1e-3) - 1).transpose(1, 2).unflatten(1, (2 * _CELLS, -1))
        colours = torch.from_numpy(pictures).flatten(0, 1).permute(0, 3, 1, 2) / 255
        views = functional.grid_sample(colours, grid, align_corners=False).unflatten(0, (-1, 2))
        towards = (np.linalg.inv(contacts) @ grippers[:, 0])[:, :3, 3] / 0.1
        return views, torch.from_numpy(np.hstack([towards, contacts[:, 2, :3]])).float()

    @torch.inference_mode()
    def locate(self, picture: np.ndarray, gripper: np.ndarray, demonstration: Demonstration) -> np.ndarray:
        """Where the demonstration's frame is seen to be, in the frame of `gripper`, which is near the approach pose."""
        approach, contact = poses(demonstration.states[:2])
        pictures = np.array([[resize(each, (SIDE, SIDE)) for each in (picture, demonstration.images[0])]])
        errors, _ = self(*self.project(pictures, np.array([[gripper, approach]]), contact[None]))
        return displacements(errors.numpy(), contact[None])[0]

    def save(self, folder: Path) -> None:
        weights = {name: tensor.contiguous() for name, tensor in self.state_dict().items()}
        files.write(folder / ALIGNER_FILE, "aligner", weights, {}, save_file)

    @classmethod
    def load(cls, folder: Path) -> "Aligner":
        aligner, (file, _) = cls(), files.read(folder / ALIGNER_FILE, "aligner", "pt")
        with reading(folder / ALIGNER_FILE, "Restore the file, or make it again."):
            aligner.load_state_dict({name: file.get_tensor(name) for name in aligner.state_dict()})
        return aligner.eval()


def _steps(count: int, size: float) -> Tensor:
    return (torch.arange(count) - (count - 1) / 2) * size


def _convolution(inputs: int, outputs: int, kernel: int, stride: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU())
