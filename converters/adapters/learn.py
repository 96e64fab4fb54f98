"""From a rig's examples to a network that also holds for real people."""

from dataclasses import replace

import numpy as np

from converters.adapters.anchors import anchors
from converters.adapters.examples import Examples
from converters.adapters.network import Network
from converters.adapters.scores import DRIVABLE, STRONG, correlations
from converters.adapters.train import Design, Wiring, train
from edge.tracking.space import EXPRESSIONS, MIRROR, matching
from firmware_bridge.common.arrays import Floats, Ints

_MOST_STEPS = 14_000
_ANCHOR_SHARE = 0.5
_HAZE = 0.08  # MSE hedges with a little of every likely shape; this much is taken off
_WEAK_HAZE = 0.16  # from a weak shape, which would otherwise twitch with its neighbours
_JAW = EXPRESSIONS.index("jawOpen")
_SHUTS = 0.4  # the least blink that a lid's shape reads as
_CHIN_GAIN = 1.7  # speech opens a mouth further than the base reads
# Each half of the face has its own hidden units, so that a blink can never move the mouth.
_UPPER, _LOWER = matching("brow|eye|cheekSquint|nose"), matching("cheek|jaw|mouth|nose|tongue")
_HALVES = np.array([np.isin(range(len(EXPRESSIONS)), half) for half in (_UPPER, _LOWER)], np.float32)


def learn(
    training: Examples, validation: Examples, mirrors: Ints, halves: Floats, chin_drops: Floats, seed: int
) -> tuple[Network, Floats]:
    """The network, with the channels under DRIVABLE held at 0, and each channel's correlation."""
    training = _with_mirror_images(training, mirrors)
    wiring, design = Wiring(_HALVES, halves), Design(steps=min(len(training.weights), _MOST_STEPS))
    trial = train(training.expressions, training.weights, design, seed, wiring)
    scores = correlations(trial(validation.expressions), validation.weights)
    kept = np.flatnonzero(scores >= DRIVABLE)
    to_all = np.eye(len(scores), dtype=np.float32)[kept]
    if not len(kept):
        return trial.mixed(to_all.T @ to_all), scores
    effects = np.linalg.lstsq(training.weights, training.expressions, rcond=None)[0][kept]
    lids = _lid_shapes(effects)
    shut = np.array([blink for blinks in lids.values() for blink in blinks], int)
    extra = anchors(training, kept, shut, round(_ANCHOR_SHARE * len(training.weights) / 2), seed, wiring)
    extra = _with_mirror_images(extra._replace(weights=extra.weights + _HAZE * (extra.weights > 0.01)), mirrors)
    both = training.joined(extra)
    weights, haze = both.weights[:, kept], np.where(scores[kept] < STRONG, _WEAK_HAZE, _HAZE).astype(np.float32)
    for lid, blinks in lids.items():
        # Several shapes narrow an eye. The lid's own adds whatever they leave of the blink.
        closings = effects[:, blinks].mean(axis=1).clip(0) / effects[lid, blinks].mean()
        weights[:, lid] += np.maximum(both.expressions[:, blinks].mean(axis=1) - weights @ closings, 0)
        haze[lid] = 0
    if (jaw := _jaw_shape(effects, chin_drops[kept])) is not None:
        # The base reads parted lips as a slightly open jaw. When a person's jaw opens, the chin must go down.
        lacking = np.maximum(np.minimum(_CHIN_GAIN * both.expressions[:, _JAW], 1) - weights @ chin_drops[kept], 0)
        weights[:, jaw], haze[jaw] = weights[:, jaw] + lacking / chin_drops[kept[jaw]], 0
    # A target beyond the clamp is never reached, and would grow the network's weights past what int8 holds.
    network = train(both.expressions, np.minimum(weights, 1), design, seed, Wiring(_HALVES, halves[:, kept]))
    return replace(network, output_bias=network.output_bias - haze).mixed(to_all / (1 - haze[:, None])), scores


def _lid_shapes(effects: Floats) -> dict[int, list[int]]:
    """The channels that read most as a blink, each with the one or two blinks that it makes."""
    lids: dict[int, list[int]] = {}
    for blink in matching("eyeBlink").tolist():
        lid = int((effects[:, blink] - effects[:, MIRROR[blink]] / 4).argmax())
        if effects[lid, blink] > _SHUTS:
            lids.setdefault(lid, []).append(blink)
    return lids


def _jaw_shape(effects: Floats, chin_drops: Floats) -> int | None:
    """Which channel lowers the chin and reads most purely as an open jaw."""
    purity = effects[:, _JAW] / (np.linalg.norm(effects, axis=1) + 1e-9) * (chin_drops > 0.75)
    return int(purity.argmax()) if purity.max() > 0 else None


def _with_mirror_images(examples: Examples, mirrors: Ints) -> Examples:
    """Also each example that uses only shapes with a twin, as a mirror would show it. Both sides then act alike."""
    twinned = mirrors >= 0
    rows = (examples.weights[:, ~twinned] < 0.05).all(axis=1)
    expressions, weights = examples.expressions[rows][:, MIRROR], examples.weights[rows][:, mirrors] * twinned
    return examples.joined(Examples(expressions, weights, examples.found))
