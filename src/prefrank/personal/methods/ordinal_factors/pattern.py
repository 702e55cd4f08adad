"""What can be learnt from who met which items, whatever they thought of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from prefrank.core.arrays import Codes, Floats, Offsets, Singles
from prefrank.core.stored import Stored, require, seal
from prefrank.numerics.products_kernels import item_columns
from prefrank.numerics.subspace import leading_directions
from prefrank.numerics.threads import run_blocks, spans
from prefrank.personal.low_rank_ease import ease_outputs

Total = Callable[..., Any]
"""``total(function, *arguments)`` adds up ``function(met, *arguments)`` over all the blocks of users."""

# The values here were chosen on validation splits of MovieLens and Jester. Of the directions that are kept,
# the first few also describe users and items to the priors.
_DIRECTIONS = 96
_FEATURE_DIRECTIONS = 24
# These only make the kept directions accurate.
_SPARE_DIRECTIONS = 16
_POWER_STEPS = 7
# Added to the counts of an item and of a user, since a direction found from few rows is mostly noise.
_ITEM_DAMPING = 60
_DEGREE_DAMPING = 5
# The kernel features φ: the items that anchor them, their number, their reach and their weight.
_LANDMARKS = 600
_NEIGHBOURHOODS = 96
_KERNEL_SHARPNESS = 3
_NEIGHBOURHOOD_WEIGHT = 3
# A standardised feature is clipped here, so that one odd user cannot steer the priors.
_MAX_FEATURE = 5
# A sum in single precision over more users would lose digits.
_USERS_IN_A_SUM = 16_384
_COLUMNS_IN_A_BLOCK = 64


@dataclass(frozen=True, eq=False)
class Pattern(Stored, tag="ordinal-factors/pattern"):
    """The leading directions of the 0/1 matrix of users by items.

    A user's history is the sum of the ``inputs`` rows of their items. Its product with an item's ``outputs``
    row says how likely they are to pick that item up. ``centre`` and ``spread`` standardise users' features.
    """

    inputs: Singles
    outputs: Singles
    centre: Floats
    spread: Floats
    feature_scale: float = 1.0
    """The weight of the features that were given for the users, beside those that are learnt here."""

    def __post_init__(self) -> None:
        seal(self.inputs, "inputs", np.float32, (None, None))
        seal(self.outputs, "outputs", np.float32, self.inputs.shape)
        seal(self.centre, "centre", np.float64, (None,))
        require(0 < len(self.centre) <= self.inputs.shape[1] + 1, "the features do not fit the directions")
        seal(self.spread, "spread", np.float64, self.centre.shape)

    @cached_property
    def columns(self) -> Singles:
        """``outputs``, laid out for ``inner_products``."""
        return item_columns(self.outputs)

    def with_items(self, position: Codes, count: int) -> "Pattern":
        """Return the pattern over more items, among which ours are at ``position``."""
        inputs, outputs = (np.zeros((count, self.inputs.shape[1]), dtype=np.float32) for _ in range(2))
        inputs[position], outputs[position] = self.inputs, self.outputs
        return replace(self, inputs=inputs, outputs=outputs)

    def user_features(self, met: csr_array, given: Floats | None = None) -> Floats:
        """Describe each user by their items' mean position, their number, a constant, and what was given."""
        degree = np.diff(met.indptr)[:, None]
        raw = _raw_user_features(met, self.inputs[:, : len(self.centre) - 1])
        features = _standardised(raw, self.centre, self.spread)
        # The mean of a few items is mostly noise.
        features[:, :-2] *= degree / (degree + _DEGREE_DAMPING)
        return features if given is None else np.hstack((features, self.feature_scale * given))


def learn_pattern(
    total: Total, shape: tuple[int, int], rng: np.random.Generator
) -> tuple[Pattern, Floats, Floats]:
    """Return the pattern, the items' features and their neighbourhood coordinates φ.

    The last two have one more row than there are items, for an item that nobody has met.
    """
    item_degree = total(_item_degree)
    item_scale = np.power(item_degree[:, None] + _ITEM_DAMPING, -0.5, dtype=np.float64)
    vectors, strengths, floor = _leading_directions(total, shape, item_scale, rng)

    inputs = (vectors * item_scale).astype(np.float32)
    outputs = ease_outputs(vectors, strengths, floor, item_scale)
    centre, spread = _centre_and_spread(total(_user_power_sums, inputs[:, :_FEATURE_DIRECTIONS]))
    pattern = Pattern(inputs, outputs, centre, spread)

    leading = np.pad((vectors * np.sqrt(strengths))[:, :_FEATURE_DIRECTIONS], ((0, 1), (0, 0)))
    degree = np.append(item_degree, 0)[:, None] + _DEGREE_DAMPING
    raw = np.hstack((leading / np.sqrt(degree), np.log(degree)))
    # The first direction is little but popularity, which says nothing about what an item is like.
    neighbourhoods = _neighbourhoods(leading[:, 1:], item_degree, rng)
    linear = _standardised(raw, *_centre_and_spread(_power_sums(raw[:-1])))
    return pattern, np.hstack((linear, _NEIGHBOURHOOD_WEIGHT * neighbourhoods)), neighbourhoods


def _leading_directions(
    total: Total, shape: tuple[int, int], item_scale: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats, float]:
    """Return the scaled pattern's right singular vectors and squared values, and the first value left out."""
    wanted = max(1, min(_DIRECTIONS, min(shape) // 3))
    start = rng.standard_normal((shape[1], min(wanted + _SPARE_DIRECTIONS, shape[1])))

    def gram_times(basis: Floats) -> Floats:
        return np.asarray(item_scale * total(_gram_product, (item_scale * basis).astype(np.float32)))

    return leading_directions(gram_times, start, wanted, _POWER_STEPS)


def _item_degree(met: csr_array) -> Offsets:
    degree = np.zeros(met.shape[1], dtype=np.int64)
    np.add.at(degree, met.indices, 1)
    return degree


def _gram_product(met: csr_array, basis: Singles) -> Floats:
    """Return Mᵀ·D⁻¹·M·basis, where D has each user's number of items."""
    product = np.zeros(basis.shape)

    def multiply(users: csr_array, columns: slice) -> None:
        sizes = np.diff(users.indptr).clip(1).astype(np.float32)[:, None]
        product[:, columns] += users.T @ (users @ basis[:, columns] / sizes)

    for span in spans(met.shape[0], _USERS_IN_A_SUM):
        run_blocks(partial(multiply, met[span]), spans(basis.shape[1], _COLUMNS_IN_A_BLOCK))
    return product


def _neighbourhoods(positions: Floats, degree: Offsets, rng: np.random.Generator) -> Floats:
    """Return coordinates whose products are about exp(3·(cosine − 1)) of two items: Nyström's method."""
    lengths = np.linalg.norm(positions, axis=1, keepdims=True)
    unit = positions / np.maximum(lengths, 1e-12)
    is_placed = lengths[:-1, 0] > 1e-12
    if not is_placed.any():
        return np.zeros((len(positions), 0))
    chance = degree * is_placed / (degree @ is_placed)
    landmarks = unit[rng.choice(len(degree), min(_LANDMARKS, is_placed.sum()), replace=False, p=chance)]

    def likeness(points: Floats) -> Floats:
        return np.asarray(np.exp(_KERNEL_SHARPNESS * (points @ landmarks.T - 1)))

    values, vectors = np.linalg.eigh(likeness(landmarks))
    count = min(_NEIGHBOURHOODS, int(np.count_nonzero(values > 1e-6 * values[-1])))
    whitening = vectors[:, -count:] / np.sqrt(values[-count:])
    return np.vstack([likeness(part) @ whitening for part in np.array_split(unit, len(unit) // 4096 + 1)])


def _raw_user_features(met: csr_array, inputs: Singles) -> Floats:
    degree = np.maximum(np.diff(met.indptr), 1)[:, None]
    return np.hstack(((met @ inputs) / degree, np.log(degree)))


def _user_power_sums(met: csr_array, inputs: Singles) -> Floats:
    return _power_sums(_raw_user_features(met, inputs))


def _power_sums(raw: Floats) -> Floats:
    return np.array([np.full(raw.shape[1], len(raw)), raw.sum(axis=0), np.square(raw).sum(axis=0)])


def _centre_and_spread(power_sums: Floats) -> tuple[Floats, Floats]:
    """A feature that hardly varies gets so wide a spread that it drops out."""
    centre, square = power_sums[1:] / power_sums[0]
    spread = np.sqrt(np.maximum(square - centre**2, 0))
    return centre, np.where(spread > 1e-4 * np.abs(centre) + 1e-12, spread, 1e9)


def _standardised(raw: Floats, centre: Floats, spread: Floats) -> Floats:
    features = np.clip((raw - centre) / spread, -_MAX_FEATURE, _MAX_FEATURE)
    return np.hstack((features, np.ones((len(raw), 1))))
