"""Write the example files. Every name is made up and every result is drawn at random.

Usage: python examples/generate.py [FOLDER]
"""

import csv
import sys
from datetime import date, timedelta
from itertools import combinations, islice, permutations, product
from pathlib import Path

import numpy as np
from scipy.special import expit

# The true skill of each model, and how much longer than usual it answers.
MODELS = {
    "quillon-large": (1.05, 0.0),
    "marrowby-2": (0.95, -0.1),
    "prattle-xl": (0.45, 0.9),
    "fernwick-70b": (0.40, 0.1),
    "tersely-pro": (0.35, -0.7),
    "quillon-small": (-0.10, 0.0),
    "marrowby-1": (-0.25, -0.2),
    "prattle-mini": (-0.70, 0.6),
    "fernwick-8b": (-0.85, -0.1),
    "dabbet-3b": (-1.30, -0.4),
}
CLUBS = (
    "Ashmarrow Town",
    "Brindlemouth",
    "Corvale Rovers",
    "Dunhollow",
    "Eldermere United",
    "Foxwarren Vale",
    "Gullstrand",
    "Hartlebrook City",
    "Ivelwick",
    "Juniper Quay",
    "Kelderby Athletic",
    "Larkmoor",
)
DECKS = {"Ember": 0.3, "Thorn": 0.2, "Tide": 0.1, "Gale": 0.6, "Flint": -0.1, "Dusk": -0.4, "Frost": -0.7}
# The first word of a film's title goes with its genre.
GENRES = {
    "thriller": "Silent",
    "comedy": "Accidental",
    "science fiction": "Orbital",
    "romance": "Midsummer",
    "western": "Dustblown",
}
NOUNS = ("Abacus", "Bellringer", "Cartographer", "Dovecote", "Ferryman", "Glassblower")
NOUNS += ("Haberdasher", "Inkwell", "Lamplighter", "Metronome", "Orchard", "Weathervane")
CATEGORIES = {"tea": "loose tea", "coffee": "coffee beans", "mugs": "mug", "pots": "teapot"}
CATEGORIES |= {"linen": "tea towel", "trays": "serving tray"}
STYLES = ("Harbour", "Meadow", "Copper", "Juniper", "Ember", "Willow", "Slate", "Saffron", "Fern", "Tide")


def arena(random):
    """Votes between language models. Longer answers and lists win more often, whoever wrote them."""
    names, (skill, wordiness) = list(MODELS), np.array(list(MODELS.values())).T
    yield "model_a", "model_b", "winner", "length", "lists"
    for _ in range(3000):
        a, b = random.choice(len(names), size=2, replace=False)
        length = round(wordiness[a] - wordiness[b] + random.normal(0, 0.7), 2)
        lists = round(0.3 * length + random.normal(0, 0.9), 2)
        gap = skill[a] - skill[b] + 0.7 * length + 0.15 * lists
        odds = np.array([np.exp(gap / 2), np.exp(-gap / 2), 0.45, 0.25])
        winner = random.choice(["model_a", "model_b", "tie", "tie (bothbad)"], p=odds / odds.sum())
        yield names[a], names[b], winner, length + 0.0, lists + 0.0


def people(random):
    """A few further votes on the arena's models, for which the arena's own can be a proxy."""
    return [row[:3] for row in islice(arena(random.spawn(1)[0]), 201)]


def votes(random):
    """Votes of ten judges on 60 prompts. One judge is contrary, and the terse model is best at code."""
    names, skill = list(MODELS)[:6], np.array(list(MODELS.values()))[:6, 0] * 1.5
    topic = np.arange(60) % 3
    quality = skill + random.normal(0, 0.5, (60, 6)) + 1.5 * np.outer(topic == 0, np.arange(6) == 4)
    yield "judge", "prompt", "topic", "model_a", "model_b", "winner"
    for judge, prompt in product(range(10), np.tile(range(60), 2)):
        a, b = random.choice(len(names), size=2, replace=False)
        gap = (quality[prompt, a] - quality[prompt, b]) * (-1 if judge == 6 else 1)
        asked = f"judge-{judge + 1:02}", f"p{prompt + 1:02}", ("code", "maths", "writing")[topic[prompt]]
        yield *asked, names[a], names[b], "model_a" if random.random() < expit(gap) else "model_b"


def league(random):
    """Three seasons, home and away, and a cup on neutral ground. The clubs' strengths drift."""
    strength = random.normal(0, 0.3, len(CLUBS))
    yield "date", "home_team", "away_team", "home_score", "away_score", "neutral"
    for year in (2021, 2022, 2023):
        fixtures = [(*pair, False) for pair in random.permutation(list(permutations(range(len(CLUBS)), 2)))]
        fixtures += [(*pair, True) for pair in random.permutation(len(CLUBS)).reshape(-1, 2)]
        for number, (home, away, neutral) in enumerate(fixtures):
            edge = strength[home] - strength[away] + (0 if neutral else 0.2)
            goals = random.poisson(1.3 * np.exp([edge / 1.5, -edge / 1.5]))
            day = date(year, 8, 14) + timedelta(days=2 * number)
            yield day, CLUBS[home], CLUBS[away], *goals, str(neutral).lower()
        strength += random.normal(0, 0.15, len(CLUBS))


def jury(random):
    """Marks for 16 entries. Each judge sees half of them, and marks on a scale of their own."""
    quality = random.normal(0, 1, 16)
    yield "judge", "entry", "score"
    for judge in range(24):
        middle, spread = random.uniform(35, 80), random.uniform(3, 12)
        for entry in np.sort(random.choice(len(quality), size=8, replace=False)):
            mark = middle + spread * (quality[entry] + random.normal(0, 0.6))
            yield f"judge-{judge + 1:02}", f"entry-{entry + 1:02}", int(np.clip(round(mark), 0, 100))


def duels(random):
    """Match-ups of a card game in which Ember burns Thorn, Thorn drinks Tide and Tide quenches Ember."""
    counters = {("Ember", "Thorn"): 1.0, ("Thorn", "Tide"): 1.0, ("Ember", "Tide"): -1.0}
    yield "a", "b", "wins_a", "wins_b"
    for a, b in combinations(DECKS, 2):
        games = random.integers(150, 250)
        wins = random.binomial(games, expit(DECKS[a] - DECKS[b] + counters.get((a, b), 0)))
        yield a, b, wins, games - wins


def films(random):
    """The ratings of 200 users, those of three newcomers, and the titles of the 60 films."""
    catalogue = list(product(NOUNS, GENRES))
    ids = [f"f{number + 1:02}" for number in range(len(catalogue))]
    genre = np.arange(len(catalogue)) % len(GENRES)
    quality = random.normal(0, 0.5, len(catalogue))

    def ratings(user, taste, count):
        liking = quality + taste[genre] + random.normal(0, 0.4, len(catalogue))
        # People mostly watch what they expect to like.
        appeal = np.exp(0.4 * (quality + taste[genre]))
        seen = np.sort(random.choice(len(catalogue), size=count, replace=False, p=appeal / appeal.sum()))
        stars = random.uniform(2.4, 3.6) + random.uniform(0.6, 1.1) * liking
        return [(user, ids[film], int(np.clip(round(stars[film]), 1, 5))) for film in seen]

    known, new = [("user", "item", "rating")], [("user", "item", "rating")]
    for user in range(200):
        known += ratings(f"u{user + 1:03}", random.normal(0, 1, len(GENRES)), random.integers(15, 36))
    for user, favourite in (("new-comedy-fan", 1), ("new-space-fan", 2), ("new-western-fan", 4)):
        new += ratings(user, 2.5 * (np.arange(len(GENRES)) == favourite) - 0.5, 10)
    titles = [f"The {GENRES[kind]} {noun} ({kind})" for noun, kind in catalogue]
    return known, new, [("item", "label"), *zip(ids, titles, strict=True)]


def features(random):
    """The genre and year of the 60 films, and of three that nobody has seen yet."""
    kinds = [kind for _, kind in product(NOUNS, GENRES)]
    known = [(f"f{number + 1:02}", kind, random.integers(1990, 2024)) for number, kind in enumerate(kinds)]
    new = [("f61", "comedy", 2024), ("f62", "western", 2024), ("f63", "science fiction|thriller", 2024)]
    return [("item", "genres", "year"), *known], [("item", "genres", "year"), *new]


def events(random):
    """A year of 400 viewers of the same films. They often go on to a genre's next film, as in a series."""
    count = len(NOUNS) * len(GENRES)
    yield "user", "item", "time"
    for user in range(400):
        taste = np.exp(random.normal(0, 1.2, len(GENRES)))[np.arange(count) % len(GENRES)]
        day, seen = date(2024, 1, 1) + timedelta(days=int(random.integers(240))), []
        for _ in range(random.integers(4, 15)):
            appeal = taste / (3 + np.arange(count) // len(GENRES))
            if seen and seen[-1] + len(GENRES) < count:
                appeal[seen[-1] + len(GENRES)] += appeal.sum()
            appeal[seen] = 0
            seen.append(random.choice(count, p=appeal / appeal.sum()))
            day += timedelta(days=int(random.integers(1, 10)))
            yield f"v{user + 1:03}", f"f{seen[-1] + 1:02}", day


def bikes(random):
    """150 people each pick one of three electric bikes, ten times. A third of them commute a long way."""
    yield "respondent", "task", "brand", "range", "frame", "price", "chosen"
    brands, ranges = {"Arden": 0.0, "Brisk": 0.7, "Colt": -0.3}, {"city": 0.0, "long": 0.8, "touring": 1.3}
    for person in range(150):
        commutes = person % 3 == 0
        liking = {brand: random.normal(mean, 0.9) for brand, mean in brands.items()}
        reach, per_euro = random.normal(0.5 + 1.5 * commutes, 0.3), -random.lognormal(-6.3, 0.4)
        folding = random.normal(-0.4, 1.5)
        for task in range(10):
            levels = brands, ranges, ("fixed", "folding"), (1200, 1600, 2000, 2400)
            shown = list(zip(*(random.choice(list(own), 3) for own in levels), strict=True))
            worth = [
                liking[brand] + reach * ranges[far] + folding * (frame == "folding") + per_euro * price
                for brand, far, frame, price in shown
            ]
            pick = np.argmax(worth + random.gumbel(size=3))
            for at, bike in enumerate(shown):
                yield f"r{person + 1:03}", task + 1, *bike, int(at == pick)


def products(random):
    """A shop's 60 products: ten styles in each of six categories. Every seventh is out of stock."""
    yield "sku", "title", "category", "in_stock"
    for number, (style, (category, noun)) in enumerate(product(STYLES, CATEGORIES.items())):
        yield f"P{number + 1:02}", f"{style} {noun}", category, "no" if number % 7 == 3 else "yes"


def shop(random):
    """A year of 200 customers. They keep to a few styles, buy tea and coffee again, and return a little."""
    count = len(STYLES) * len(CATEGORIES)
    style, category = np.divmod(np.arange(count), len(CATEGORIES))
    rows, sessions = [], iter(range(1000, 10_000))
    for customer in range(200):
        taste = np.exp(random.normal(0, 1.5, len(STYLES))[style] + random.normal(0, 0.5, count))
        bought, viewed = np.zeros(count), np.zeros(count)
        for day in np.sort(random.choice(365, size=random.integers(3, 10), replace=False)):
            appeal = taste * np.where(category < 2, 1 + 4 * bought, bought == 0) * (1 + 3 * viewed)
            visit = date(2024, 1, 1) + timedelta(days=int(day)), f"C{customer + 1:03}", f"S{next(sessions)}"
            for item in random.choice(count, size=3, replace=False, p=appeal / appeal.sum()):
                sku, is_bought = (
                    f"P{item + 1:02}",
                    random.random() < 0.4 + 0.4 * (viewed[item] + bought[item] > 0),
                )
                rows.append((*visit, sku, "purchase" if is_bought else "view"))
                bought[item], viewed[item] = bought[item] + is_bought, not is_bought
                if is_bought and category[item] >= 2 and random.random() < 0.05:
                    rows.append((visit[0] + timedelta(days=5), visit[1], f"S{next(sessions)}", sku, "return"))
    return [("date", "customer_id", "session_id", "sku", "event_type"), *sorted(rows)]


def main(folder):
    makers = arena, people, votes, league, jury, duels, events, products, shop, bikes
    tables = {make.__name__: make(np.random.default_rng(1)) for make in makers}
    tables |= zip(("ratings", "new-users", "titles"), films(np.random.default_rng(1)), strict=True)
    tables |= zip(("films", "new-films"), features(np.random.default_rng(1)), strict=True)
    for name, rows in tables.items():
        with (folder / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, lineterminator="\n").writerows(rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
