"""The waits of the two servers, over HTTP on loopback, each beside an empty request in the same run.

Usage: python benchmarks/servers.py [collect] [serve]
"""

import asyncio
import json
import re
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from harness import data_folder, hardware, measure, print_table, serve, timed

ENTRIES, VOTES, JUDGES = 1_000, 100_000, 50
SECONDS = 30
PAUSES = 1.0, 0.25, 0.0
"""A judge's mean seconds between votes. People take ten times as long as the longest."""
REQUESTS = 2_000


@contextmanager
def running(*arguments):
    """Yield the port of a server, and its links."""
    command = [sys.executable, "-m", "prefrank", *map(str, arguments), "--port", "0", "--rate", "0"]
    with tempfile.TemporaryFile("w+") as links:
        server = subprocess.Popen(command, stdout=links, stderr=subprocess.PIPE, text=True)
        try:
            port = next(
                found for line in server.stderr if (found := re.search(r" at http://.*?:(\d+)", line))
            )
            links.seek(0)
            yield int(port[1]), dict(re.findall(r"(\w+),\S+/j/(\w+)", links.read()))
        finally:
            server.terminate()
            server.wait()


class Connection:
    """A client that costs far less than the server, so that it hides nothing of a ratio."""

    def __init__(self, port, token=""):
        self._port, self._token, self._streams, self._used = port, token, None, 0.0

    async def ask(self, path, body=None):
        """Return the body of the answer, which must be a success."""
        # The server closes a connection that has been idle for five seconds.
        if time.perf_counter() - self._used > 3:
            self._streams = await asyncio.open_connection("127.0.0.1", self._port)
        reader, writer = self._streams
        head = f"{'POST' if body else 'GET'} {path} HTTP/1.1\r\nHost: localhost\r\n"
        head += f"Authorization: Bearer {self._token}\r\nContent-Length: {len(body or '')}\r\n\r\n"
        writer.write((head + (body or "")).encode())
        answer = await reader.readuntil(b"\r\n\r\n")
        content = await reader.readexactly(int(re.search(rb"content-length: (\d+)", answer)[1]))
        assert answer.startswith(b"HTTP/1.1 200"), content
        self._used = time.perf_counter()
        return content


def large_study(path, truth, random):
    from prefrank.study.entry import Entry
    from prefrank.study.file import StudyFile
    from prefrank.study.store import Study

    with closing(StudyFile(path)) as file, file.prepared() as database:
        study = Study(database)
        study.add_entries([Entry(str(at), text="Some words. " * 200) for at in range(ENTRIES)])
        study.add_judges(f"j{at}" for at in range(JUDGES))
        sides = np.transpose(np.triu_indices(ENTRIES, 1))
        for at, (a, b) in enumerate(random.choice(sides, VOTES, replace=False).tolist()):
            pair = study.pairs.deal(1 + at % JUDGES, 1 + a, 1 + b)
            study.pairs.answer(pair, "a" if random.logistic() < truth[a] - truth[b] else "b")


def voting(pause):
    """Every judge votes and fetches a pair as their page does, while the organiser watches and refits run."""
    random = np.random.default_rng(0)
    truth, waits, empty = 1.5 * random.standard_normal(ENTRIES), [], []

    async def judge(connection, end):
        pair = json.loads(await connection.ask("/api/pair?details=true"))
        while await asyncio.sleep(random.exponential(pause), time.perf_counter() < end):
            outcome = "a" if random.logistic() < truth[int(pair["a"])] - truth[int(pair["b"])] else "b"
            start = time.perf_counter()
            await connection.ask("/api/votes", json.dumps({"pair": pair["pair"], "outcome": outcome}))
            pair = json.loads(await connection.ask("/api/pair?details=true"))
            waits.append(time.perf_counter() - start)

    async def everybody(port, tokens):
        organiser = Connection(port, tokens.pop("organiser"))
        while json.loads(await organiser.ask("/api/study"))["refitting"]:
            await asyncio.sleep(0.2)
        for _ in range(REQUESTS):
            start = time.perf_counter()
            await organiser.ask("/health")
            empty.append(time.perf_counter() - start)
        end = time.perf_counter() + SECONDS
        judges = asyncio.gather(*(judge(Connection(port, token), end) for token in tokens.values()))
        while await asyncio.sleep(1, time.perf_counter() < end):
            await organiser.ask("/api/study")
        await judges

    with tempfile.TemporaryDirectory() as folder:
        large_study(path := Path(folder, "study.db"), truth, random)
        with running("collect", path) as site, timed():
            asyncio.run(everybody(*site))
    return {"votes": len(waits), "waits": np.quantile(waits, [0.5, 0.99]).tolist(), "empty": np.median(empty)}


def recommending():
    """One client asks for each kind of list in turn. A visitor sends the first 20 ratings of a real user."""
    import prefrank as pr

    ratings = pr.read(data_folder() / "ml-1m/ratings.dat")
    table, random = ratings.table(), np.random.default_rng(0)
    first_rows = (
        table.group_by("user").head(20).select("user", "item", "rating").rows_by_key("user", named=True)
    )
    users, waits = random.choice(sorted(first_rows), REQUESTS).tolist(), {}

    def requests(user):
        rows = first_rows[user]
        return {
            "an empty request": ("/health",),
            "a known user's top 10": (f"/recommend?user={user}&top=10",),
            "the same, for the goal `next`": (f"/recommend?user={user}&top=10&goal=next",),
            "a visitor's top 10, from 20 ratings": ("/recommend", json.dumps({"evidence": rows})),
            "a known user's, with 3 newer ratings": (
                "/recommend",
                json.dumps({"user": user, "evidence": rows[:3]}),
            ),
        }

    async def client(connection):
        for user in users:
            for kind, request in requests(user).items():
                start = time.perf_counter()
                await connection.ask(*request)
                waits.setdefault(kind, []).append(time.perf_counter() - start)

    with tempfile.TemporaryDirectory() as folder:
        pr.save(pr.OrdinalFactors().fit(ratings), path := Path(folder, "films.prefrank"))
        with running("serve", path) as (port, _), timed():
            asyncio.run(client(Connection(port)))
    return {kind: np.quantile(each, [0.5, 0.99]).tolist() for kind, each in waits.items()}


def measured(function, *arguments):
    result = measure(function, *arguments)
    return sys.exit(result.failure) if result.failure else result.extra


def milliseconds(seconds):
    return [f"{1000 * each:.2f}" for each in seconds]


if __name__ == "__main__":
    serve(globals())
    print(hardware())
    if "collect" in (sys.argv[1:] or ["collect"]):
        rows = []
        for pause in PAUSES:
            found = measured(voting, pause)
            waits = milliseconds([*found["waits"], found["empty"]])
            rows.append(
                [pause, round(found["votes"] / SECONDS), *waits, f"{found['waits'][0] / found['empty']:.1f}"]
            )
        print_table(
            f"A vote and the next pair, with {ENTRIES:,} entries, {VOTES:,} votes and {JUDGES} judges",
            [
                "a judge's pause, s",
                "votes a second",
                "median ms",
                "99th percentile ms",
                "empty ms",
                "median / empty",
            ],
            rows,
        )
    if "serve" in (sys.argv[1:] or ["serve"]):
        found = measured(recommending)
        empty = found["an empty request"][0]
        print_table(
            "`serve` on MovieLens-1M, with the default method",
            ["request", "median ms", "99th percentile ms", "median / empty"],
            [[kind, *milliseconds(waits), f"{waits[0] / empty:.1f}"] for kind, waits in found.items()],
        )
