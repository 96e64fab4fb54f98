"""Examples for expressions that people make and no render of the rig happened to.

A second network learns the way from weights to what the base reads. Run backwards, it gives the weights that would
look most like any expression, which keeps the adapter sensible outside the renders.
"""

import numpy as np

from converters.adapters.examples import Examples
from converters.adapters.train import Design, Wiring, train
from edge.tracking.space import EXPRESSIONS, MIRROR, matching
from firmware_bridge.common.arrays import Floats, Ints

_MAIN = matching("jawOpen|eyeBlink|mouthSmile")  # what people do most, and onlookers notice first
_MAIN_WEIGHT = 8.0
_STEPS, _RATE = 100, 0.08
_THRIFT = 0.01  # the price of each unit of weight, so that a few shapes do the work


def plausible_expressions(count: int, random: np.random.Generator) -> Floats:
    """Sparse mixes, mostly even on both sides and often slight."""
    shape = (count, len(EXPRESSIONS))
    odds = random.uniform(0, 0.1, (count, 1)) * np.ones(len(EXPRESSIONS))
    odds[:, _MAIN] = 0.25
    mixes = random.random(shape) ** 1.5 * (random.random(shape) < odds)
    mixes[:, matching("eyeBlink")] *= 1.6  # most blinks go all the way
    for beside in ("eyeLookDown", "eyeSquint"):  # shut lids also read as these
        mixes[:, matching(beside)] += mixes[:, matching("eyeBlink")] * random.uniform(-0.5, 0.7, (count, 1)).clip(0)
    mixes = np.where(random.random((count, 1)) < 0.8, np.maximum(mixes, mixes[:, MIRROR]), mixes)
    return (mixes + random.normal(0, 0.02, shape)).clip(0, 1).astype(np.float32)


def anchors(examples: Examples, channels: Ints, unmade: Ints, count: int, seed: int, wiring: Wiring) -> Examples:
    """Their weights use only these channels, and leave the `unmade` expressions at rest."""
    reader = train(
        examples.weights,
        examples.expressions,
        Design(128, steps=min(len(examples.weights) // 2, 2500), noise=0),
        seed,
        Wiring(*wiring[::-1]),
    )
    expressions = plausible_expressions(count, np.random.default_rng(seed))
    wanted = expressions * ~np.isin(range(len(EXPRESSIONS)), unmade)
    importance = np.ones(len(EXPRESSIONS), np.float32)
    importance[_MAIN] = _MAIN_WEIGHT
    weights, momentum, energy = np.zeros((3, count, examples.weights.shape[1]), np.float32)
    allowed = np.isin(range(weights.shape[1]), channels).astype(np.float32)
    for step in range(_STEPS):
        features = reader.features(weights)
        error = ((features @ reader.output_weights + reader.output_bias).clip(0, 1) - wanted) * importance
        gradient = (error @ reader.output_weights.T * (features > 0)) @ reader.hidden_weights.T
        gradient = (gradient + _THRIFT * (1 + 2 * weights)) * allowed
        momentum += 0.2 * (gradient - momentum)
        energy += 0.1 * (np.square(gradient).max(axis=1, keepdims=True) - energy)
        weights = (weights - _RATE * (1 - step / _STEPS) * momentum / (np.sqrt(energy) + 1e-6)).clip(0, 1)
    return Examples(expressions, weights, examples.found)
