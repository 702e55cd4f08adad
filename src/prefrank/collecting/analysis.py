"""What the votes so far say: the board, the pairs to ask next, and the files to download."""

import secrets
import tempfile
import time
from pathlib import Path
from typing import Any

import polars as pl

from prefrank.collecting.advice import advice
from prefrank.collecting.dealer import Names
from prefrank.core.messages import PrefrankError
from prefrank.evidence.origin import remember_machines
from prefrank.leaderboard.answers.next_pairs import choose_pairs
from prefrank.leaderboard.board import Leaderboard
from prefrank.leaderboard.methods.bradley_terry import BradleyTerry
from prefrank.reading import read
from prefrank.reading.formats.study import as_counts
from prefrank.study.file import snapshot
from prefrank.study.store import Study
from prefrank.study.votes import counted_votes
from prefrank.writing.tables import Output

_SECONDS_PENDING = 3600
"""After this long, a judge has probably left, and their pair is no longer allowed for."""
_PLAN_SIZES = 60, 2_000
_SHOWN = ("rank", "item", "score", "low", "high", "best_rank", "worst_rank", "games")


def findings(path: Path, demand: int) -> dict[str, Any]:
    """Refit, and plan pairs to last until the next refit. ``demand`` were dealt since the last one."""
    with snapshot(path) as database:
        study = Study(database)
        votes, machines = counted_votes(study), study.machines()
        names = {entry.id: entry.name for entry in study.entries() if not entry.withdrawn}
        given = study.pairs.total_votes()
        waiting = study.pairs.pending_since(time.time() - _SECONDS_PENDING)
    items, board = sorted(set(names.values())), board_of(votes, machines)
    by_people = len(votes.filter(~pl.col("judge").is_in(machines)))
    sides = [(names[pair.a], names[pair.b]) for pair in waiting if pair.a in names and pair.b in names]
    pending = pl.DataFrame(sides, {"a": pl.String, "b": pl.String}, orient="row")
    count = min(max(3 * demand, len(items) * (board is None), _PLAN_SIZES[0]), _PLAN_SIZES[1])
    table = None if board is None else board.table().with_columns(pl.col("item").replace(_as_named(items)))
    return {
        "plan": planned(board, items, count, secrets.randbits(32), pending),
        "board": [] if table is None else table.select(_SHOWN).to_dicts(),
        "left_out": given - len(votes),
        "reliability": None if board is None else board.reliability,
        "judges": {} if board is None else {row["judge"]: row for row in board.judges().to_dicts()},
        "advice": advice(board, table, len(items), by_people),
    }


def planned(
    board: Leaderboard | None, names: list[str], count: int, seed: int, pending: pl.DataFrame | None = None
) -> tuple[list[Names], dict[str, float]]:
    """Return the pairs of these items that are most worth asking about, and the items' scores."""
    posterior, own = None if board is None else board.posterior, _as_named(names)
    if len(names) < 2:
        return [], {}
    chosen = choose_pairs(posterior, count, items=names, pending=pending, seed=seed)
    pairs = [(own.get(a, a), own.get(b, b)) for a, b in chosen.select("a", "b").rows()]
    if posterior is None:
        return pairs, {}
    return pairs, dict(zip(posterior.items.text.replace(own), posterior.scores.tolist(), strict=True))


def _as_named(names: list[str]) -> dict[str, str]:
    """Map names as read back to the study's own: reading drops the ".0" if all are whole numbers."""
    return {name.removesuffix(".0"): name for name in names} | {name: name for name in names}


def report(path: Path) -> str:
    """Return the leaderboard as a page."""
    from prefrank.report import leaderboard_page

    if _votes(path).is_empty():
        raise PrefrankError("There are no votes yet, and so no report.")
    return leaderboard_page(BradleyTerry().fit(path, threads=1), title=f"Leaderboard: {path.stem}")


def votes_file(path: Path) -> bytes:
    """Return the votes as CSV that is safe to open in a spreadsheet."""
    votes = _votes(path).with_columns(pl.col("time").dt.strftime("%Y-%m-%dT%H:%M:%S%.3fZ"))
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "votes.csv")
        Output(file, "csv", verbatim=False).table([votes])
        return file.read_bytes()


def _votes(path: Path) -> pl.DataFrame:
    with snapshot(path) as database:
        return counted_votes(Study(database))


def board_of(votes: pl.DataFrame, machines: tuple[str, ...] = ()) -> Leaderboard | None:
    """Fit a study's votes as ``leaderboard`` would, if there are any."""
    if votes.is_empty():
        return None
    evidence = read(as_counts(votes))
    remember_machines(evidence, machines)
    return BradleyTerry().fit(evidence, threads=1)
