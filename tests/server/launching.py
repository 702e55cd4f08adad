"""Real servers on loopback. To start quickly, each is forked from a process that has imported the modules."""

import csv
import io
import multiprocessing
import os
import re
import secrets
import sys
import time

import httpx

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        "prefrank.cli",
        "prefrank.server.voting.site",
        "prefrank.collecting.analysis",
        "prefrank.server.serving",
        __name__,
    ]
)


def until(condition, seconds=90):
    """Wait for a condition to give something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


def _main(arguments, folder, logs, environment):
    from prefrank.cli import main

    os.chdir(folder)
    os.environ.update(environment)
    for stream, log in zip((sys.stdout, sys.stderr), logs, strict=True):
        os.dup2(os.open(log, os.O_WRONLY), stream.fileno())
    main(arguments)


class Server:
    """One run of a command line."""

    def __init__(self, arguments, folder, **environment):
        self._logs = [folder / f".{secrets.token_hex(4)}.log" for _ in range(2)]
        for log in self._logs:
            log.touch()
        arguments = [*map(str, arguments), *(["--port", "0"] * ("--port" not in arguments))]
        self.process = _FORKS.Process(target=_main, args=(arguments, folder, self._logs, environment))
        self.process.start()
        found = until(lambda: re.search(r" at (http://\S+\d)", self.err) or not self.process.is_alive())
        assert found is not True, self.err
        self.address = found[1]
        self.http = httpx.Client(base_url=self.address, timeout=90, trust_env=False, verify=False)
        self.links = {row["judge"]: row["link"] for row in csv.DictReader(io.StringIO(self.out))}

    out = property(lambda self: self._logs[0].read_text())
    err = property(lambda self: self._logs[1].read_text())

    def __getitem__(self, judge):
        return Client(self.address, self.links[judge].rpartition("/")[2])

    def is_healthy(self):
        try:
            return self.http.get("/health", headers={"Connection": "close"}).json()
        except httpx.TransportError:
            return None

    def stop(self):
        self.process.terminate()
        self.wait()

    def wait(self):
        """Return the exit status, once the command has ended."""
        until(lambda: not self.process.is_alive())
        return self.process.exitcode

    def kill(self):
        self.process.kill()
        self.process.join()


class Client(httpx.Client):
    """The holder of one link."""

    def __init__(self, address, token):
        headers = {"Authorization": f"Bearer {token}"}
        super().__init__(base_url=address, headers=headers, timeout=90, trust_env=False, verify=False)

    def pair(self, **query):
        return self.get("/api/pair", params=query).raise_for_status().json()

    def vote(self, pair, outcome="a"):
        return self.post("/api/votes", json={"pair": pair["pair"], "outcome": outcome})

    def judge_all(self, most=10_000, prefer=min):
        """Vote for the name that sorts first, and return the pairs."""
        pairs = []
        while len(pairs) < most and (pair := self.pair())["pair"]:
            self.vote(pair, "a" if prefer(pair["a"], pair["b"]) == pair["a"] else "b").raise_for_status()
            pairs.append(pair)
        return pairs

    def overview(self):
        """Return the organiser's view, once it has caught up with the votes."""
        return until(lambda: not (study := self.get("/api/study").json())["refitting"] and study)

    def judge_path(self, name):
        judges = self.get("/api/study").json()["judges"]
        return f"/api/judges/{next(judge['id'] for judge in judges if judge['name'] == name)}"
