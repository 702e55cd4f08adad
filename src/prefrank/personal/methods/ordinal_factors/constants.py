"""The numbers that placing a user, scoring an item and giving a chance depend on.

Unless a comment says otherwise, each was chosen on validation splits of MovieLens, Jester and the cars.
"""

# The prior precision of a user's weights w on the items' neighbourhood coordinates.
NEIGHBOURHOOD_PRECISION = 10.0
# A value gets this share of the chain's noise precision, because averaged factors explain less.
PRECISION_SHARE = 0.75
# An item loses this multiple of its excess variance from its score, up to a limit.
DOUBT_PENALTY_SLOPE = 2.0
MAX_DOUBT_PENALTY = 0.5
# The standard deviation that the normal scores of a very short history are given.
STRETCHED_SPREAD = 1.8
# Steps towards the mode of the latent values behind a user's comparisons.
MODE_STEPS = 80
LOG_ODDS_PER_UNIT = 2.0

# Values vary less than the Gaussian model says, since normal scores are bounded and a mode is shrunk. These
# three were fitted to held-out pairs. By python -m experiments.default_method sharpness, no other value of
# the first lowers the log loss by as much as 0.0003.
SHARPNESS = 1.13
TIE_EXPONENT = 0.56
SHARPNESS_OF_GAMES = 1.2
# A user's share of tied pairs is shrunk towards that of a five-star scale, by so many pairs.
USUAL_TIE_SHARE = 0.3
PAIRS_OF_USUAL_TIES = 10.0

# For the goal "next" on comparisons, Φ(score / this) is the chance that a user likes an item.
LIKING_SPREAD = 0.7
MIN_EXPOSURE = 1e-3

# The normal scores that stand for a visitor's view and dislike. They are not tuned: the first is about the
# top of a history's middle third, and the second the middle of its lowest third.
VALUE_OF_A_VIEW = 0.5
VALUE_OF_A_DISLIKE = -1.0
