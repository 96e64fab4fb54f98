"""3DMM heads that wear a photo: the person in it, with a new expression."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from converters.base import surfaces
from converters.base.camera import sharpness
from converters.base.dice import Dice, ramp
from converters.base.expressions import BLINK, JAW_OPEN, MOUTH_CLOSE, TONGUE, draw_expressions, gaze_of
from converters.base.morphable import HALF_CROP, Morphable, blend, pivot_and_size, project, rotation
from converters.base.photos import Photos
from converters.base.raster import cover, indices, normals_and_areas, overpaint
from converters.base.samples import IDENTITY_OUTPUTS
from converters.base.surfaces import Surface
from converters.base.views import look_up
from edge.tracking.space import EXPRESSIONS, MIRROR, matching

_UPPER_LIDS, _LOWER_LIDS = [[43, 44], [37, 38]], [[47, 46], [41, 40]]  # landmarks; left, then right
_LID_TRAVEL = 0.78  # centimetres, in the 3DMM's blink
_SKIN_SPOTS = ((-3.6, 0.6), (3.6, 0.6), (-2.2, 1.4), (2.2, 1.4), (0, 5.2), (0, 2.2))  # x, y of bare skin
_POCKETS = ((0.9, 1.3), (1.0, -1.7), (3.3, 0.4), (3.2, -1.2))  # x, y from the middle of the lips
_OWN_STYLE = 0.7  # the log odds for the 3DMM's shapes, which alone are scans of people
_REGIONS = ("brow", "cheek|nose", "jaw|mouth|tongue")


@dataclass(frozen=True)
class Heads:
    """A batch of heads, about their pivot and at the mean size."""

    surface: Surface
    textures: Tensor  # uint8 (n, height, width, channels)
    landmarks: Tensor
    expression: Tensor
    identity: Tensor
    on_model: bool = True  # landmarks and identity are the 3DMM's
    veil: Tensor | None = None  # triangles of brows and lashes, drawn over the rest through the texture's alpha


class PhotoHeads:
    def __init__(self, model: Morphable, photos: Photos, fitted_vertices: Tensor, styles: Tensor) -> None:
        self._photos, self._marks = photos, model.landmarks
        count = model.parts["teeth"].stop
        self._neutral = neutral = model.neutral[:count]
        self._identity = model.identity[:, :count].contiguous()
        self._styles = styles
        self._triangles = model.triangles[(model.triangles < count).all(1)]
        eyes = [model.parts[f"eyeball_{side}"] for side in "LR"]
        self._eye_centres = torch.stack([model.neutral[eye].mean(0) for eye in eyes])
        self._eye_centres[:, 2] = model.neutral[eyes[0], 2].max() - 1.68  # sunk, so that warped lids still cover them
        self._eye_identity = torch.stack([model.identity[:, eye].mean(1) for eye in eyes], 1)

        def kernel(points: Tensor) -> Tensor:
            distance = torch.cdist(points, neutral[fitted_vertices]) / 1.6
            return (1 + distance) * (-distance).exp()

        ridge = 2e-3 * torch.eye(len(fitted_vertices), device=neutral.device)
        self._warp = kernel(neutral) @ torch.linalg.inv(kernel(neutral[fitted_vertices]) + ridge)
        spots = neutral.new_tensor(_SKIN_SPOTS)
        front = neutral[model.parts["face"]]
        self._skin_spots = (torch.cdist(spots, front[:, :2]) + 10 * (front[:, 2] < 7)).argmin(1)
        self._find_regions(model)
        self.subjects = self._find_subjects()

    def _find_regions(self, model: Morphable) -> None:
        neutral = self._neutral

        def within(*names: str) -> Tensor:
            mask = torch.zeros_like(neutral[:, :1])
            for name in names:
                mask[model.parts[name]] = 1
            return mask

        self._teeth, self._gums = within("teeth"), within("gums_tongue", "mouth_socket")
        self._sockets = within("eye_socket_L", "eye_socket_R")
        self._is_left = (neutral[:, :1] > 0).float()
        rims = model.neutral[model.parts["lacrimal_L"].start : model.parts["lacrimal_R"].stop]
        self._from_rim = torch.cdist(neutral, rims).amin(1, keepdim=True)
        self._around_eye = torch.atan2(neutral[:, 1:2] - 3.3, (neutral[:, :1].abs() - 3.1).abs() * 0.6)
        self._upper_lid = ramp(self._styles[0, BLINK].sum(0).norm(dim=1, keepdim=True), 0.08, 0.3)
        straight_on = project(neutral[None], neutral.new_zeros(1, 2), neutral.new_tensor([[0, 0, 1, 0]]))
        depth = torch.from_numpy(cover(straight_on[0].numpy(), indices(self._triangles), 512).depth)[None, None]
        hidden = ramp(look_up(depth, straight_on[..., :2])[0].T - neutral[:, 2:], 0.0, 0.2)
        from_seam = ((neutral - neutral[self._marks[62]]) / neutral.new_tensor([2.9, 1.0, 3])).norm(dim=1, keepdim=True)
        seam = ramp((neutral[:, 1:2] - neutral[self._marks[62], 1] + 0.03 * neutral[:, :1].square()).abs(), 0.25, 0.1)
        self._inner_lip = torch.maximum(hidden * (from_seam < 1.4), seam * ramp(from_seam, 1, 0.8)) * within("face")
        spots = neutral[self._marks[62], :2] + neutral.new_tensor(_POCKETS)
        pockets = (-torch.cdist(torch.stack([neutral[:, 0].abs(), neutral[:, 1]], 1), spots).square() / 2.2).exp()
        self._pockets = 0.75 * pockets * within("face") * ramp(from_seam, 0.5, 1.1) * ramp(neutral[:, 2:], 4, 7)
        self._scalp = ramp(neutral[:, 1:2] - 1.1 * neutral[:, 2:], -1.5, 0.5) * ramp(neutral[:, 1:2], -5, -2)

    def _find_subjects(self) -> Tensor:
        """Rows of the photos whose faces are sharp, frontal and at rest, so that their labels can be built on."""
        samples = self._photos.samples
        marks, scale = samples.landmarks, HALF_CROP / samples.place[:, 2]

        def calm(pattern: str, limit: float) -> Tensor:
            return samples.expression[:, matching(pattern)].amax(1) < limit

        usable = (samples.shape_trust[:, 0] > 0) & (samples.pose.abs() < samples.pose.new_tensor([0.33, 0.38])).all(1)
        usable &= calm("mouth|jaw", 0.45) & calm("brow", 0.6) & calm("eyeBlink", 0.38) & (samples.place[:, 2] > 0.6)
        usable &= (marks[:, 62] - marks[:, 66]).norm(dim=1) * scale < 0.22
        rows = usable.nonzero()[:, 0]
        detail = sharpness(samples.image[rows])
        return rows[detail >= detail.quantile(0.2)]

    def _resting(self, identity: Tensor, warp: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        fitted = self._neutral + blend(identity, self._identity)
        return fitted + warp, *pivot_and_size(fitted[:, self._marks])

    def colours(self, rows: Tensor) -> Tensor:
        """Each vertex's colour in the photos, (n, vertices, 3)."""
        photo = self._photos.samples[rows]
        rest, pivot, size = self._resting(self._photos.identity[rows], self._warp @ self._photos.residual[rows])
        return look_up(photo.image / 255, project((rest - pivot) / size, photo.pose, photo.place)[..., :2]).mT

    def build(self, rows: Tensor, turned: Tensor, *, clay: bool = False) -> Heads:
        """`turned` (n, 1, 1) says, from 0 to 1, how far each head will be seen from its photo's own view.

        Clay heads, like characters with no texture, keep only a colour of the photo, and have other shapes.
        """
        dice, photo = Dice(len(rows), rows.device), self._photos.samples[rows]
        identity, texture = self._photos.identity[rows], photo.image / 255
        if clay:
            identity = 0.5 * identity + dice.normal(1.1, identity.shape[1])[::2].repeat_interleave(2, 0)
            plain = texture[:, :, 80:120, 60:130].mean((2, 3), keepdim=True) * 0.6 + 0.25
            texture = torch.lerp(plain, texture, dice.uniform(-0.4, 0.25, 1, 1, 1).clamp(min=0))
            photo.expression.zero_()
        warp = self._warp @ self._photos.residual[rows] * (not clay)
        rest, pivot, size = self._resting(identity, warp)
        uv = project((rest - pivot) / size, photo.pose, photo.place)[..., :2]

        rest_normals, rest_areas = normals_and_areas(rest, self._triangles)
        drawn_eyes = dice.chance(0.6, 1).maximum((turned[:, 0] > 0.99).float())
        weights = draw_expressions(dice, drawn_eyes, mixed=0.85 if clay else 0.3)
        points = rest + self._deform(weights, rest, rest_normals, dice)
        marks = points[:, self._marks]

        soft = functional.avg_pool2d(texture, 4)
        skin = look_up(soft, uv[:, self._skin_spots]).median(2).values[:, None]
        lips = look_up(soft, (uv[:, self._marks[[56, 57, 58]]] + uv[:, self._marks[[65, 66, 67]]]) / 2).mean(2)[:, None]
        brightness = skin.mean(2, keepdim=True) + 0.01
        white = (skin / brightness).pow(0.4) * (brightness * dice.uniform(0.9, 1.3, 1, 1) + 0.1).clamp(max=0.95)
        flesh = torch.lerp(lips, white * white.new_tensor([0.5, 0.45, 0.95]), dice.uniform(0.2, 1, 1, 1))
        if clay:
            white, flesh = white.sqrt(), torch.lerp(flesh, skin, dice.chance(0.6, 1, 1))
        flesh = flesh * dice.uniform(0.8, 1.2, 1, 1) * (1 + dice.normal(0.05, 1, 3))

        normals, areas = normals_and_areas(points, self._triangles)
        gain, paint = torch.ones_like(points), torch.zeros_like(points)

        def coat(share: Tensor, colour: Tensor) -> None:
            overpaint(gain.numpy(), paint.numpy(), *(part.expand_as(paint).numpy() for part in (share, colour)))

        # What the photo saw edge-on or not at all.
        facing = rest_normals @ rotation(photo.pose[:, 0], photo.pose[:, 1], photo.place[:, 3])[:, 2, :, None]
        unseen = ramp(facing, 0.45, 0.1) * ramp(self._neutral[:, 2:], 8, 6.5)
        unseen = unseen.maximum(ramp(uv[..., :1].abs().maximum(uv[..., 1:].abs()), 0.97, 1.1)) * turned
        hair = white * white.new_tensor([0.6, 0.8, 1]) * dice.uniform(0.2, 0.9, 1, 1).pow(3)
        hair = hair * (1 + dice.normal(0.2, points.shape[1], 1))
        coat(
            unseen,
            torch.lerp(skin * dice.uniform(0.6, 1, 1, 1), hair, self._scalp * dice.chance(0.2 if clay else 0.9, 1, 1)),
        )

        # The photo holds no closed lid: stretched, its lash line would fill the eye.
        closing = (weights[:, BLINK] + 0.5 * weights[:, matching("eyeLookDown")]).clamp(max=1)
        closed = torch.lerp(closing[:, None, 1:], closing[:, None, :1], self._is_left)
        lid = skin * dice.uniform(0.5, 1.05, 1, 1) * (1 + dice.normal(0.03, 1, 3))
        lid = lid * (1 - dice.uniform(0, 0.35, 1, 1) * ramp(self._from_rim, 0.3, 0.9))
        coat(self._upper_lid * ramp(closed, 0.05, 0.7) * dice.uniform(0.55, 1, 1, 1), lid)
        # A squeezed eye lies in a dark hollow, among creases.
        squeezing = weights[:, BLINK] * weights[:, matching("cheekSquint")]
        squeezed = torch.lerp(squeezing[:, None, 1:], squeezing[:, None, :1], self._is_left)
        furrows = (self._around_eye * dice.uniform(9, 22, 1, 1) + dice.uniform(0, 6.3, 1, 1)).sin().clamp(min=0)
        hollow = ramp(self._from_rim, 1.1, 0.1) * dice.uniform(0, 0.6, 1, 1)
        hollow = hollow + ramp(self._from_rim, 2.2, 0.6) * furrows * dice.uniform(0, 0.45, 1, 1)
        coat((squeezed * hollow).clamp(max=0.8), skin * 0.2)
        lash_width = dice.uniform(0.1, 0.3, 1, 1)
        lashes = ramp(self._from_rim, lash_width, lash_width / 3) * torch.maximum(
            0.7 * self._upper_lid, closed.square()
        )
        coat(lashes * dice.uniform(0.45, 1, 1, 1) * ramp(closed + drawn_eyes[..., None], 0, 0.4), skin * 0.12)
        coat(self._sockets * drawn_eyes[..., None], flesh * 0.4)

        gap = (marks[:, 62, 1] - marks[:, 66, 1])[:, None, None]
        coat(self._inner_lip * ramp(gap, 0.1, 0.5), lips * dice.uniform(0.7, 1, 1, 1))
        behind_lips = marks[:, [62, 66], 2].mean(1)[:, None, None] - points[..., 2:]
        lit = (-(behind_lips - 0.6).clamp(min=0) / (dice.uniform(0.6, 1.6, 1, 1) + 0.4 * gap.clamp(min=0))).exp()
        lit = lit * (0.45 + 0.55 * ramp(gap, 0, 0.8)) * dice.uniform(0.55, 1.1, 1, 1)
        coat(self._gums, flesh * lit * 0.8)
        coat(self._teeth, white * white.new_tensor([0.82, 0.93, 1]) * lit * (0.65 + 0.35 * normals[..., 2:]))

        # The photo's own light is unknown, so a likely one shades whatever the expression changed.
        lamp = functional.normalize(dice.normal(0.45, 1, 3) + points.new_tensor([0, 0.55, 0.8]), dim=2)
        ambient = dice.uniform(0.2, 1.0, 1, 1)
        before, after = (ambient + (n @ lamp.mT).clamp(min=0) for n in (rest_normals, normals))
        creases = (areas / rest_areas).clamp(0.3, 1.2).pow(dice.uniform(0, 0.35, 1, 1))
        shade = (after / before).clamp(0.4, 1.5) * creases

        centres = self._eye_centres + blend(identity, self._eye_identity)
        centres = centres + warp[:, self._marks[[[42, 45], [36, 39]],]].mean(2)
        yaw, pitch = gaze_of(weights)
        eyes = surfaces.eyeballs(centres, (yaw, pitch), marks[:, _UPPER_LIDS, 1].mean(2), white, dice)
        kept = (1 - drawn_eyes[..., None]).expand_as(eyes.paint)
        eye_uv = project((eyes.points - pivot) / size, photo.pose, photo.place)[..., :2]
        whole = surfaces.join([
            Surface(points, self._triangles, uv, gain * shade, paint * shade),
            Surface(eyes.points, eyes.triangles, eye_uv, kept, eyes.paint * (1 - kept)),
            surfaces.tongue(weights[:, TONGUE], marks[:, 62], marks[:, 66], flesh, dice),
        ])  # fmt: skip
        return Heads(
            surface=Surface((whole.points - pivot) / size, whole.triangles, whole.uv, whole.gain, whole.paint),
            textures=(texture * 255).byte().permute(0, 2, 3, 1).contiguous(),
            landmarks=(marks - pivot) / size,
            expression=_build_on(photo.expression, weights, drawn_eyes),
            identity=identity[:, :IDENTITY_OUTPUTS],
        )

    def _deform(self, weights: Tensor, rest: Tensor, normals: Tensor, dice: Dice) -> Tensor:
        # No two people pull quite the same face. Jaw and lip seal vary together, or the lips would cross.
        style = 1 + dice.normal(0.1, len(EXPRESSIONS))[::2].repeat_interleave(2, 0)
        style[:, matching("cheekPuff")] = dice.uniform(0.35, 1, 1)
        style[:, matching("brow|cheekSquint")] *= 1.15
        style[:, matching("jaw(Left|Right|Forward)|mouth(Press|LowerDown)|eyeWide")] *= 1.35  # ICT's are faint
        style[:, MOUTH_CLOSE] = style[:, JAW_OPEN] = 0.9 * style[:, JAW_OPEN]
        shaped = weights * style
        # Lid shapes are scaled to each eye's opening, so that a blink of 1 just shuts it.
        marks = rest[:, self._marks]
        opening = (marks[:, _UPPER_LIDS, 1] - marks[:, _LOWER_LIDS, 1]).mean(2).clamp(min=0.3) / _LID_TRAVEL
        blink = weights[:, BLINK]
        shaped[:, BLINK] = blink * (opening * 1.04 + 0.04)
        for pattern in ("eyeLookDown", "eyeLookUp", "eyeSquint"):
            shaped[:, matching(pattern)] *= (1 - blink * (0.4 if pattern == "eyeSquint" else 1)) * opening
        # The lower lid meets the upper half way in a squeeze.
        squint = matching("eyeSquint")
        shaped[:, squint] *= 1.5 + 1.5 * blink
        shaped[:, BLINK] -= 0.2 * shaped[:, squint] * blink
        leaning = dice.normal(1.3, len(self._styles), len(EXPRESSIONS))[::2].repeat_interleave(2, 0)
        leaning = leaning + leaning[..., MIRROR]
        leaning[:, 0] += _OWN_STYLE
        moves = blend((leaning.softmax(1) * shaped[:, None])[..., :TONGUE].flatten(1), self._styles.flatten(0, 1))
        waves = (self._neutral @ dice.normal(0.35, 3, 3) + dice.uniform(0, 6.3, 1, 3)).sin()
        moves *= 1 + waves * (0.2 * ramp(self._from_rim, 0.6, 1.5) * (1 - self._teeth))
        # Air does not keep to the cheeks: it also swells the skin above and below the lips.
        for row in weights[:, matching("cheekPuff")].amin(1).nonzero()[:, 0]:
            swelling = self._pockets @ (torch.rand(len(_POCKETS), 1) - 0.3).clamp(min=0)
            moves[row] += normals[row] * swelling * weights[row, matching("cheekPuff")].amin()
        return moves


def _build_on(resting: Tensor, weights: Tensor, drawn_eyes: Tensor) -> Tensor:
    """Labels that go on from the photo's own, so that nothing is gained by telling renders from photos."""
    resting = resting.clamp(min=0)
    resting[:, matching("eyeLook")] *= 1 - drawn_eyes
    for region in _REGIONS:
        resting[:, matching(region)] *= 1 - 0.7 * weights[:, matching(region)].amax(1, keepdim=True)
    resting[:, matching("eyeBlink|eyeSquint")] *= 1 - weights[:, matching("eyeWide")].repeat(1, 2)
    return resting + (1 - resting) * weights
