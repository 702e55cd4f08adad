"""The constants of ``sequence``.

Unless a comment says otherwise, a value was chosen on validation data with ``experiments/next_item.py tune``.
A saved model's weights were learnt under these values, so a change to a signal takes a migration.
"""

# A rating's interest rises from 0 to 1 between these two standings among its user's ratings.
LIKED_BETWEEN = 0.25, 0.6
# Where a model of liking holds dislikes down, interest also rises with a rating's quantile in a long history.
MIDDLING_BETWEEN = 0.03, 0.12
LONG_BETWEEN = 10.0, 25.0
# An event's interest is its count, relative to what is usual for its user, to this power.
COUNT_POWER = 0.15

# The three weightings of a history by lag: two geometric, and a power law that ends after so many rows.
LATEST_DECAY = 0.6
RECENT_DECAY = 0.9
OVERALL_POWER = 0.2
MAX_HISTORY = 300

# Pairs of rows are counted within a reach, and each item keeps its strongest links.
SUCCESSOR_REACH = 10
NEIGHBOUR_REACH = 40
NEIGHBOUR_POWER = 0.5
LINKS = 200
ADDED_EVENTS = 10.0
COMPANION_GAIN = 30.0
FEATURE_GAIN = 16.0
# A larger moment is a bulk import, whose pairs would cost much and say nothing. This is a limit on work.
MAX_MOMENT = 500

# A continuation looks at so many occurrences of the last few items, and matches their contexts.
ANCHORS = 3
ANCHOR_DECAY = 0.6
CONTEXT = 20
CONTEXT_DECAY = 0.9
MATCH_POWER = 3
OCCURRENCES = 2000

DIRECTIONS = 128
POWER_STEPS = 4
DIRECTION_DAMPING = 40.0
WHITENING = 0.5

# Each half-life is the time that this share of the log's latest rows took. Without a clock, it is in rows.
CLOCK_SHARES = 0.01, 0.05, 0.25
HALF_LIVES_IN_ROWS = 2.0, 10.0, 50.0
PEER_RIDGE = 30.0
# A new item takes the mean score of so many items with similar features. Those that are the user's own
# count for more, and there is a penalty, since less is known of it.
SIMILAR_ITEMS = 50
WEIGHT_OF_OWN_SIMILAR = 3.0
NEW_ITEM_PENALTY = 0.5

# The links propose a shortlist of this size, and the factors another from among the most popular items.
SHORTLIST = 60
POPULAR_ITEMS = 1500
# Passages, the first guess at the factors, and the held-out users come from a sample. It bounds their cost.
SAMPLED_ROWS = 3_000_000

# The weights are learnt on the last rows of so many users, and on the latest rows by the clock.
QUERIES = 5000
HELD_SHARE = 0.2
HORIZON = 5
LATE_SHARES = 0.15, 0.25
LATE_TARGETS = 3000
LATE_POWER = 0.5
MAX_QUERY_WEIGHT = 10.0
MAX_CART = 8
# In a log with baskets, these signals say what else goes in the same order, and mislead about the next one.
CART_SIGNALS = ("strongest companion",)
PRIOR_PRECISION = 8.0
TREND_PRIOR = 0.0, 0.3, 0.3
TREND_PRECISION = 30.0
# On most logs, lists of items that are new to a user gain from more trend than the held-out rows ask for.
TREND_BONUS = 0.0, 0.3, 0.3

# With ratings, the odds of choosing an item are multiplied by σ((value − threshold) / spread) to a power.
# A user's threshold lies above a share of the distinct ratings that they gave.
LIKING_POWER = 1.5
LIKING_LEVELS = 0.6
LIKING_SPREAD = 0.55
