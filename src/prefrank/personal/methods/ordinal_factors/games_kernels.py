"""The latent values behind a user's comparisons."""

import math

from prefrank.core.arrays import Codes, Floats, Offsets, Singles
from prefrank.numerics.kernel import kernel


@kernel
def move_values(
    starts: Offsets,
    item: Codes,
    game_starts: Offsets,
    rival: Offsets,
    share: Floats,
    weight: Floats,
    users: Floats,
    items: Floats,
    noise_precision: float,
    log_odds_per_unit: float,
    jitter: Floats,
    value: Singles,
    information: Singles,
) -> None:
    """Give each cell a Newton step on its log posterior, and add ``jitter`` times its deviation there.

    With standard normal jitter this draws from the Gaussian approximation of the cell's conditional
    distribution, and with none it climbs to the mode. Counts, ties and shares all cost the same.
    """
    for user in range(len(users)):
        for cell in range(starts[user], starts[user + 1]):
            expected = users[user, 0] + items[item[cell], 0]
            for factor in range(1, users.shape[1]):
                expected += users[user, factor] * items[item[cell], factor]
            slope, curvature = 0.0, 0.0
            for game in range(game_starts[cell], game_starts[cell + 1]):
                chance = 1 / (1 + math.exp(log_odds_per_unit * (value[rival[game]] - value[cell])))
                slope += weight[game] * (share[game] - chance) * log_odds_per_unit
                curvature += weight[game] * chance * (1 - chance) * log_odds_per_unit**2
            information[cell] = min(curvature, 1e30)
            precision = noise_precision + curvature
            step = (slope + noise_precision * (expected - value[cell])) / precision
            # Far from the mode the logistic curve is flat, and a full step would overshoot.
            reach = 1.0 if curvature > noise_precision else 2.0
            value[cell] += max(-reach, min(reach, step)) + jitter[cell] / math.sqrt(precision)
