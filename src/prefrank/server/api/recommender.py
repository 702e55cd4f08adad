"""A personal model's answers, from ids to JSON."""

import math
import time
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import polars as pl
from starlette.exceptions import HTTPException

from prefrank.core.arrays import Codes
from prefrank.core.messages import PrefrankError, quoted, silenced, warn
from prefrank.evidence import Evidence
from prefrank.personal.history import Catalogue
from prefrank.personal.lists.reasons import reasons
from prefrank.personal.lists.request import CodedRules, ListRequest, coded_job, coded_rules
from prefrank.personal.lists.similar import rules_for_everybody, similar_lists
from prefrank.personal.model import reader_like
from prefrank.personal.ranker import Ranker
from prefrank.personal.records import plain_rows
from prefrank.personal.scorer import Goal
from prefrank.personal.updating import for_one_request, usable_rows
from prefrank.reading import Reader

# A list that takes longer than this would hold up the other requests, so it is made in a thread.
_QUICK_SECONDS = 0.02
_WARM_UP_ITEMS = 10

Row = dict[str, Any]


class Recommender:
    """The constructor runs each kind of request, so that the first real one is not slow."""

    def __init__(self, ranker: Ranker, labels: dict[str, str] | None = None) -> None:
        self._labels = labels
        if labels is not None and labels.keys().isdisjoint(ranker.history.crowd.item_code):
            warn(
                "No id among the labels is that of an item, so every label is null. Check their item column."
            )
        self._user_code = {text: code for code, text in enumerate(ranker.history.users.text)}
        # Ids keep their type, where JSON has it.
        self._items = (
            ranker.items if ranker.items.dtype.is_numeric() else ranker.history.items.text
        ).to_list()
        self._seconds: dict[tuple[Goal, bool, str | None], float] = {}
        with silenced():
            for goal in ranker.method.goals:
                ranker = replace(ranker, scorer=ranker.scorer.for_goal(goal))
            self._ranker = ranker
            self._without_rules = coded_rules(ranker, ListRequest()) if self._items else None
            # The first round compiles the kernels, and the second is timed as requests will be.
            for _ in range(2):
                self._warm_up()

    def is_quick(self, user: str | None, goal: Goal, evidence: Evidence | None) -> bool:
        """Say whether such a list takes too little time to be worth a thread."""
        return self._seconds.get(self._kind(user, goal, evidence), math.inf) < _QUICK_SECONDS

    def plain_rows(self, rows: list[Row]) -> Evidence | None:
        """Return the usual rows as evidence at once, or None if they need the reader."""
        return plain_rows(rows, self._ranker.history.crowd)

    def read_rows(self, rows: list[Row]) -> Evidence:
        """Read one person's rows, in whatever form ``read`` takes."""
        if any(row.get("user") != rows[0].get("user") for row in rows):
            raise PrefrankError("The evidence is that of several users. Send a request for each.")
        # The reader drops a guessed column that has gaps, and a dislike would then count as a like.
        columns = {"event": "event"} if any("event" in row for row in rows) else None
        reader = Reader(columns, duplicates="last", family="personal", keeps_repeated_games=True)
        return reader_like(self._ranker, reader).evidence([row | {"user": "new"} for row in rows])

    def predict(self, options: list[Any]) -> pl.DataFrame:
        """Return the shares of a line-up."""
        return self._ranker.predict(options)

    def utilities(self, user: str) -> pl.DataFrame:
        """Return one user's weights."""
        self._known("user", user)
        return self._ranker.utilities([user])

    def recommend(self, user: str | None, evidence: Evidence | None, request: ListRequest) -> dict[str, Any]:
        """Return ``items``, with any ``fallback``, ``unknown_items`` and ``idle_filters``."""
        model, code, unknown = self._ranker, self._user_code.get(user or ""), list[str]()
        model.method.check_request(request.goal, request.why)
        if evidence is not None:
            if evidence.kind == "rankings" and code is not None:
                raise PrefrankError(
                    "The places of two lists do not compare. Send the whole list, without the user."
                )
            rows, unknown = usable_rows(model, evidence)
            if len(rows):
                model, code = for_one_request(model, code, rows), 0
        is_usual = model is self._ranker and not request.has_rules
        coded = (is_usual and self._without_rules) or coded_rules(model, request)
        users = np.array([len(model.history.users) if code is None else code], dtype=np.int32)
        job = coded_job(model, users, request, coded)
        lists = job.lists(users)
        entries = zip(self._ids(lists.item, coded.catalogue), lists.score.tolist(), strict=True)
        items = [{"rank": at, "item": item, "score": score} for at, (item, score) in enumerate(entries, 1)]
        if request.why:
            found = reasons(job.scorer, job.history, users[lists.row], lists.item, request.goal)
            for entry, own in zip(items, found, strict=True):
                entry["because"] = self._ids(own[own >= 0], coded.catalogue)
        return self._answer(items, "item", coded, unknown) | ({"fallback": "popular"} if code is None else {})

    def similar(self, items: list[str], request: ListRequest) -> dict[str, Any]:
        """Return ``item, rank, similar, score`` for each of some items."""
        asked = np.array([self._known("item", item) for item in dict.fromkeys(items)], dtype=np.int32)
        coded = rules_for_everybody(self._ranker, request)
        lists = similar_lists(self._ranker, asked, coded, request)
        rows = [
            {"item": self._items[item], "rank": place + 1, "similar": self._items[other], "score": score}
            for item, place, other, score in zip(
                *(column.tolist() for column in (asked[lists.row], lists.place, *lists[1:])), strict=True
            )
        ]
        return self._answer(rows, "similar", coded, [])

    def compare(self, a: str, b: str, user: str) -> dict[str, Any]:
        """Return what the command does for one user, but nothing that could tell of another user."""
        for noun, name in (("item", a), ("item", b), ("user", user)):
            self._known(noun, name)
        answer = self._ranker.compare(a, b, user=user)
        keys = "user", "a", "b", "probability", "preferred", "calibrated", "explanation", "reasons"
        is_of_others = answer.reasons is not None and "neighbor" in answer.reasons.columns
        return {key: getattr(answer, key) for key in keys} | (
            {"reasons": pl.DataFrame()} if is_of_others else {}
        )

    def _answer(self, rows: list[Row], listed: str, coded: CodedRules, unknown: list[str]) -> dict[str, Any]:
        if self._labels is not None:
            rows = [row | {"label": self._labels.get(str(row[listed]))} for row in rows]
        unused = {"unknown_items": unknown + coded.unknown_items, "idle_filters": coded.idle_filters}
        return {"items": rows} | {key: list(dict.fromkeys(names)) for key, names in unused.items() if names}

    def _ids(self, items: Codes, catalogue: Catalogue) -> list[Any]:
        if len(catalogue.unseen):
            return [catalogue.ids[item] for item in items.tolist()]
        return [self._items[item] for item in items.tolist()]

    def _known(self, noun: str, name: str) -> int:
        code = (self._ranker.history.crowd.item_code if noun == "item" else self._user_code).get(name)
        if code is None:
            raise HTTPException(404, f"The model has no {noun} {quoted(name)}. Check its spelling and case.")
        return code

    def _kind(self, user: str | None, goal: Goal, evidence: Evidence | None) -> tuple[Goal, bool, str | None]:
        return goal, user in self._user_code, None if evidence is None else evidence.kind

    def _warm_up(self) -> None:
        """Ask for each kind of answer that the model can give, and time the lists."""
        if not self._items:
            return
        known, items = next(iter(self._user_code)), list(map(str, self._items[:_WARM_UP_ITEMS]))
        ratings = [{"item": item, "rating": at % 5} for at, item in enumerate(items)]
        samples = [None, self.plain_rows(ratings), self.plain_rows([{"item": item} for item in items])]
        with suppress(PrefrankError):
            samples.append(self.read_rows([{"winner": items[0], "loser": items[-1]}]))
        for user, goal, evidence in product((known, None), self._ranker.method.goals, samples):
            with suppress(PrefrankError):
                start = time.thread_time()
                self.recommend(user, evidence, ListRequest(goal=goal))
                self._seconds[self._kind(user, goal, evidence)] = time.thread_time() - start
        with suppress(PrefrankError):
            self.similar(items[:1], ListRequest())
        with suppress(PrefrankError):
            self.compare(items[0], items[-1], known)
