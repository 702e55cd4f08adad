"""A personal model's answers, from ids to JSON."""

import math
import time
from contextlib import suppress
from itertools import product
from typing import Any

import numpy as np
from starlette.exceptions import HTTPException

from prefrank.core.arrays import Codes
from prefrank.core.messages import PrefrankError, quoted, silenced
from prefrank.personal.ranking.lookup import Lookup
from prefrank.personal.ranking.ranker import Ranker
from prefrank.personal.ranking.request import check_request
from prefrank.personal.ranking.scorer import Goal
from prefrank.server.api.evidence import Coded, Row, any_rows, plain_rows

_QUICK_SECONDS = 0.02
_WARM_UP_ITEMS = 10


class Recommender:
    """It is warm once made."""

    def __init__(self, ranker: Ranker) -> None:
        self.ranker, self._lookup = ranker, Lookup(ranker)
        # Ids keep their type, where JSON has it.
        self._items = ranker.items.to_list() if ranker.items.dtype.is_numeric() else self._lookup.item_text
        self._seconds: dict[tuple[Goal, bool, str | None], float] = {}
        with silenced():
            # The first round compiles the kernels, and the second is timed as requests will be.
            for _ in range(2):
                self._warm_up()

    def is_quick(self, user: str | None, goal: Goal, coded: Coded | None = None) -> bool:
        """Say whether such a list takes too little time to be worth a thread."""
        return self._seconds.get(self._kind(user, goal, coded), math.inf) < _QUICK_SECONDS

    def recommend(
        self,
        user: str | None,
        top: int,
        goal: Goal,
        coded: Coded | None = None,
        candidates: list[str] | None = None,
        exclude: list[str] | None = None,
        include_rated: bool = False,
    ) -> dict[str, Any]:
        """Return ``items``, and also ``fallback`` and ``unknown_items`` where they apply."""
        check_request(self.ranker.method, goal)
        code = None if user is None else self._lookup.user_code.get(user)
        evidence, unknown = coded or (None, [])
        evidence = evidence if evidence is not None and len(evidence) else None
        items, scores = self._lookup.top(
            code,
            evidence,
            top,
            goal=goal,
            candidates=self._codes(candidates),
            exclude=self._codes(exclude),
            include_rated=include_rated,
        )
        rows = enumerate(zip(items.tolist(), scores.tolist(), strict=True), 1)
        answer: dict[str, Any] = {
            "items": [
                {"rank": rank, "item": self._items[item], "score": score} for rank, (item, score) in rows
            ]
        }
        if code is None and evidence is None:
            answer["fallback"] = "popular"
        if unknown := unknown + [name for name in candidates or () if name not in self._lookup.item_code]:
            answer["unknown_items"] = list(dict.fromkeys(unknown))
        return answer

    def plain_rows(self, rows: list[Row]) -> Coded | None:
        """Code the usual rows of evidence quickly, or return None."""
        return plain_rows(rows, self._lookup)

    def any_rows(self, rows: list[Row], user: str | None) -> Coded:
        """Code any rows of evidence."""
        return any_rows(rows, self.ranker, of_a_known_user=user in self._lookup.user_code)

    def similar(self, items: list[str], top: int) -> dict[str, Any]:
        """Return ``item, rank, similar, score`` for each of some items."""
        rows = []
        for code in [self._known("item", item) for item in dict.fromkeys(items)]:
            others, scores = self._lookup.similar(code, top)
            rows += [
                {"item": self._items[code], "rank": rank, "similar": self._items[other], "score": score}
                for rank, (other, score) in enumerate(zip(others.tolist(), scores.tolist(), strict=True), 1)
            ]
        return {"items": rows}

    def compare(self, a: str, b: str, user: str) -> dict[str, Any]:
        """Return what the command does for one user."""
        for noun, name in (("item", a), ("item", b), ("user", user)):
            self._known(noun, name)
        answer = self.ranker.compare(a, b, user=user)
        keys = "user", "a", "b", "probability", "preferred", "calibrated", "explanation", "reasons"
        return {key: getattr(answer, key) for key in keys}

    def _known(self, noun: str, name: str) -> int:
        code = (self._lookup.item_code if noun == "item" else self._lookup.user_code).get(name)
        if code is None:
            raise HTTPException(404, f"The model has no {noun} {quoted(name)}. Check its spelling and case.")
        return code

    def _codes(self, names: list[str] | None) -> Codes | None:
        code = self._lookup.item_code
        return None if names is None else np.array([code[x] for x in names if x in code], dtype=np.int32)

    def _kind(self, user: str | None, goal: Goal, coded: Coded | None) -> tuple[Goal, bool, str | None]:
        return goal, user in self._lookup.user_code, coded and coded[0].kind

    def _warm_up(self) -> None:
        """Ask for each kind of answer that the model can give, and time the lists."""
        known, items = next(iter(self._lookup.user_code)), self._lookup.item_text[:_WARM_UP_ITEMS]
        samples: list[list[Row]] = [
            [{"item": item, "rating": at % 5} for at, item in enumerate(items)],
            [{"item": item} for item in items],
            [{"winner": items[0], "loser": item} for item in items[1:]],
        ]
        evidence = [None, *(self.plain_rows(rows) for rows in samples if rows)]
        for user, goal, coded in product((known, None), self.ranker.method.goals, evidence):
            with suppress(PrefrankError):
                start = time.thread_time()
                self.recommend(user, 10, goal, coded)
                self._seconds[self._kind(user, goal, coded)] = time.thread_time() - start
        with suppress(PrefrankError):
            self.similar(items[:1], 10)
        with suppress(PrefrankError):
            self.compare(items[0], items[-1], known)
