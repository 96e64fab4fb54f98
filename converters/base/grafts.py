"""Photos with one or both eyes shut by other means than rendering, since photo sets hold hardly any winks."""

import torch
from torch import Tensor

from converters.base.dice import Dice, ramp
from converters.base.expressions import BLINK, as_wink
from converters.base.samples import Samples
from converters.base.views import grid_of, into_crop, look_up, out_of_crop
from edge.tracking.space import matching

# Landmarks of each eye, from the picture's left: corner, two on the upper lid, corner, two on the lower lid.
_EYES = (("Left", slice(42, 48)), ("Right", slice(36, 42)))


def _eye_place(eye: Tensor) -> Tensor:
    right, down = (eye[:, 3] - eye[:, 0]).unbind(1)
    return torch.stack([*((eye[:, 0] + eye[:, 3]) / 2).unbind(1), right.hypot(down), torch.atan2(-down, right)], 1)


def _squeezed(local: Tensor, eye: Tensor, dice: Dice) -> Tensor:
    """Where to look, in an eye's own frame, to see its lids pulled together with the brow and cheek behind them."""
    x, y = local.unbind(2)
    top, bottom = eye[:, 1:3, 1].mean(1, keepdim=True), eye[:, 4:, 1].mean(1, keepdim=True)
    arch = (1 - (x / 0.56).square()).clamp(min=0) * 1.15
    seam = torch.lerp(top, bottom, dice.uniform(0.35, 0.85, 1)) * arch
    pull = torch.lerp(
        top * arch - dice.uniform(-0.02, 0.03, 1) * arch, bottom * arch + 0.03 * arch, ramp(y - seam, -0.015, 0.015)
    )
    fade = (-((y - seam) / dice.uniform(0.3, 0.9, 1)).square()).exp()
    around = (y * (-(x / 0.8).square() - (y / 0.7).square()).exp()) * dice.uniform(0, 0.7, 1)
    return torch.stack([x, y + (pull - seam) * fade + around], 2)


def graft_eyes(photos: Samples, count: int) -> Samples:
    """Eyes come from another photo, or are squeezed shut by a warp."""
    dice, size = Dice(count, photos.image.device), photos.image.shape[2]
    frontal = ((photos.pose.abs() < 0.4).all(1) & (photos.shape_trust[:, 0] > 0) & (photos.place[:, 2] > 0.6)).float()
    blink = photos.expression[:, BLINK]
    shut, is_open = frontal * ramp(blink.amin(1), 0.7, 0.9) + 1e-9, frontal * (blink.amax(1) < 0.5) + 1e-9
    warped = dice.chance(0.35) > 0
    # Open eyes are grafted too, so that a seam is no sign of a shut one.
    host_shut = (dice.chance(0.25) > 0) & ~warped
    donor_shut = (dice.chance(0.65) > 0) & ~host_shut
    hosts = torch.where(host_shut, dice.pick(shut), dice.pick(is_open))
    host, donor = (
        photos[hosts],
        photos[torch.where(warped, hosts, torch.where(donor_shut, dice.pick(shut), dice.pick(is_open)))],
    )
    for faces, known_shut in ((host, host_shut), (donor, donor_shut | warped)):
        faces.expression[:, BLINK] = faces.expression[:, BLINK].masked_fill(known_shut[:, None], 1)

    image, donated = host.image.float(), donor.image.float()
    pixels = grid_of(host.place.new_tensor([[0, 0, 1, 0]]), size, size).view(1, -1, 2)
    left = dice.chance(0.6)
    for (side, marks), chosen in zip(_EYES, (left, (1 - left).maximum(dice.chance(0.33))), strict=True):
        there = _eye_place(donor.landmarks[:, marks])
        local = into_crop(pixels, _eye_place(host.landmarks[:, marks]))
        squeezed = _squeezed(local, into_crop(donor.landmarks[:, marks], there), dice)
        source = out_of_crop(torch.where(warped[:, None, None], squeezed, local), there)
        patch = look_up(donated, source.view(count, size, size, 2))
        extent = dice.uniform(0.9, 1.25, 1, 2) * local.new_tensor([0.95, 0.65]) * (1 + 0.5 * warped[:, None, None])
        reach = (local / extent).norm(dim=2).view(count, 1, size, size)
        rim = ramp((reach - 0.85).abs(), 0.3, 0.1)
        match = ((image * rim).sum((2, 3), keepdim=True) + 1) / ((patch * rim).sum((2, 3), keepdim=True) + 1)
        image = torch.lerp(image, patch * match, ramp(reach, 1.05, 0.6) * chosen[:, None, None, None])
        channels = matching(f"eye.*{side}")
        host.expression[:, channels] = host.expression[:, channels].lerp(donor.expression[:, channels], chosen[:, None])
    host.image = image.clamp(0, 255).byte()
    host.expression[:, BLINK] = as_wink(host.expression[:, BLINK])
    host.expression_trust[:, matching("eye(?!Blink)|brow|cheekSquint")] *= 0.3 * ~warped[:, None]
    host.shape_trust[:, 1] = 0
    return host
