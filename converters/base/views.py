"""Drawing triangle meshes with tensor operations, so that the same code renders on a CPU or a GPU."""

import torch
from torch import Tensor
from torch.nn import functional

_EMPTY = -1
_DEPTH_STEPS = 4096.0  # to the centimetre
_DEPTH_REACH = 64.0  # centimetres behind the pivot


def draw(points: Tensor, triangles: Tensor, values: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """Interpolate `values` (n, vertices, c) over the nearest triangles that face the camera.

    Points are as `morphable.project` gives them. Returns (n, c, size, size), and the depth, which is −inf where
    nothing is drawn. Each triangle is tested on the pixels of its bounding box, which suits dense meshes.
    """
    count, vertex_count = points.shape[:2]
    x, y = ((points[..., axis] + 1) * (size / 2) - 0.5 for axis in (0, 1))
    corners_x, corners_y = x[:, triangles], y[:, triangles]
    left, top = corners_x.amin(2).ceil().clamp(min=0), corners_y.amin(2).ceil().clamp(min=0)
    width = corners_x.amax(2).floor().clamp(max=size - 1) - left + 1
    height = corners_y.amax(2).floor().clamp(max=size - 1) - top + 1
    edges_x, edges_y = corners_x[..., 1:] - corners_x[..., :1], corners_y[..., 1:] - corners_y[..., :1]
    area = edges_x[..., 0] * edges_y[..., 1] - edges_x[..., 1] * edges_y[..., 0]
    picture, triangle = ((area < -1e-6) & (width > 0) & (height > 0)).nonzero(as_tuple=True)

    def kept(table: Tensor) -> Tensor:
        return table[picture, triangle]

    left, top, width, area, edges_x, edges_y = map(kept, (left, top, width, area, edges_x, edges_y))
    vertices = triangles[triangle] + picture[:, None] * vertex_count
    # Two barycentric weights and the depth, each as a plane over the pixels of the bounding box.
    per_x = torch.stack([edges_y[:, 1], -edges_y[:, 0]], 1) / area[:, None]
    per_y = torch.stack([-edges_x[:, 1], edges_x[:, 0]], 1) / area[:, None]
    at_corner = per_x * (left - kept(corners_x[..., 0]))[:, None] + per_y * (top - kept(corners_y[..., 0]))[:, None]
    depths = points[..., 2].flatten()[vertices]
    planes = torch.stack([per_x, per_y, at_corner], 1)
    planes = torch.cat([planes, (planes * (depths[:, None, 1:] - depths[:, None, :1])).sum(2, keepdim=True)], 2)
    planes[:, 2, 2] += depths[:, 0]

    areas = (width * kept(height)).long()
    owner = torch.repeat_interleave(areas)
    step = (torch.arange(len(owner), device=owner.device) - (areas.cumsum(0) - areas)[owner]).int()
    stride = width.int()[owner]
    column, row = step % stride, step // stride
    solved = planes[:, 2][owner].addcmul_(planes[:, 0][owner], column[:, None].float())
    solved.addcmul_(planes[:, 1][owner], row[:, None].float())
    inside = ((solved[:, 0] > -1e-4) & (solved[:, 1] > -1e-4) & (solved[:, 0] + solved[:, 1] < 1.0001)).nonzero()[:, 0]
    owner, solved = owner[inside], solved[inside]
    pixel = ((picture * size + top.long()) * size + left.long())[owner] + row[inside] * size + column[inside]
    key = ((solved[:, 2] + _DEPTH_REACH) * _DEPTH_STEPS).long() << 32 | torch.arange(len(owner), device=owner.device)
    nearest = key.new_full((count * size * size,), _EMPTY).scatter_reduce_(0, pixel, key, "amax")
    covered = (nearest != _EMPTY).nonzero()[:, 0]
    winner = nearest[covered] & 0xFFFFFFFF
    solved, vertices, values = solved[winner], vertices[owner[winner]], values.flatten(0, 1)

    first = values[vertices[:, 0]]
    shown = values.new_zeros(len(nearest), values.shape[1])
    shown[covered] = (
        first + (values[vertices[:, 1]] - first) * solved[:, :1] + (values[vertices[:, 2]] - first) * solved[:, 1:2]
    )
    depth = values.new_full((len(nearest),), -torch.inf)
    depth[covered] = solved[:, 2]
    return shown.view(count, size, size, -1).permute(0, 3, 1, 2), depth.view(count, 1, size, size)


def normals_and_areas(points: Tensor, triangles: Tensor) -> tuple[Tensor, Tensor]:
    """Each vertex's unit normal, and a measure of the surface around it."""
    first = points[:, triangles[:, 0]]
    faces = torch.linalg.cross(points[:, triangles[:, 1]] - first, points[:, triangles[:, 2]] - first)
    sums = torch.zeros_like(points)
    for corner in range(3):
        sums.index_add_(1, triangles[:, corner], faces)
    areas = sums.norm(dim=2, keepdim=True) + 1e-9
    return sums / areas, areas


def look_up(images: Tensor, positions: Tensor, padding: str = "border") -> Tensor:
    """Colours (n, c, ...) at picture positions (n, ..., 2)."""
    grid = positions if positions.ndim == 4 else positions[:, None]
    colours = functional.grid_sample(images, grid, padding_mode=padding, align_corners=False)
    return colours if positions.ndim == 4 else colours[:, :, 0]


def grid_of(place: Tensor, height: int, width: int) -> Tensor:
    """The picture position (n, height, width, 2) of each pixel of the crop at `place`."""
    right = (torch.arange(width, device=place.device) * 2 + 1 - width) / width
    down = ((torch.arange(height, device=place.device) * 2 + 1 - height) / width)[:, None]
    x, y, half, roll = place[:, :, None, None].unbind(1)
    cos, sin = roll.cos() * half, roll.sin() * half
    return torch.stack([(x + cos * right) + sin * down, (y - sin * right) + cos * down], -1)


def into_crop(points: Tensor, place: Tensor) -> Tensor:
    """Picture positions (n, m, 2) in the frame of the crop at `place`."""
    x, y, half, roll = place[:, :, None].unbind(1)
    cos, sin, right, down = roll.cos() / half, roll.sin() / half, points[..., 0] - x, points[..., 1] - y
    return torch.stack([cos * right - sin * down, sin * right + cos * down], -1)


def out_of_crop(points: Tensor, place: Tensor) -> Tensor:
    """The inverse of `into_crop`."""
    x, y, half, roll = place[:, :, None].unbind(1)
    cos, sin, (right, down) = roll.cos() * half, roll.sin() * half, points.unbind(2)
    return torch.stack([x + cos * right + sin * down, y - sin * right + cos * down], -1)
