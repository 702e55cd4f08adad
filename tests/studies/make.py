"""Write a study in the current format, through a real site, with what must come out of it beside it.

Usage: python -m tests.studies.make

Run it once for each new format. The studies of earlier formats stay, and are never made again.
"""

import base64
import json
import shutil
import tempfile
from pathlib import Path

import prefrank as pr
from prefrank.study.file import FORMAT_VERSION
from tests.server.launching import Server

MODELS = ("heron", "ibis", "stork", "égret")
PICTURE = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 2 2"><circle cx="1" cy="1" r="1"/></svg>'


def fill(site):
    """Leave something of every kind, and return the votes that count, as the simulated judges sent them."""
    organiser, clients = site["organiser"], {name: site[name] for name in ("ann", "bo", "cy", "dee")}
    picture = {"name": "dot.svg", "content": base64.b64encode(PICTURE.encode()).decode()}
    entry = {"name": "crane", "prompt": "Prompt 0", "text": "crane", "link": "https://example.org/"}
    organiser.post("/api/entries", json=entry | {"files": [picture], "authors": "bo"}).raise_for_status()
    votes = []
    for name, client in (clients | {"visitor 1": site["crowd"]}).items():
        for turn in range(12):
            pair = client.pair(details=True)
            a, b = (pair["entries"][side]["text"] for side in "ab")
            outcome = "tie" if turn == 3 else "ab"[(a < b) == (turn % 4 == 1)]
            if turn == 5:
                client.post("/api/skips", json=pair)
                continue
            client.vote(pair, outcome).raise_for_status()
            if turn == 11:
                client.delete(f"/api/votes/{pair['pair']}")
            elif name != "dee" and "ibis" not in (a, b):
                votes.append([name, a, b, outcome, pair["prompt"]])
    organiser.patch("/api/entries", json={"name": "ibis", "withdrawn": True})
    organiser.patch(organiser.judge_path("cy"), json={"revoked": True})
    for name in ("dee", "robot"):
        organiser.patch(organiser.judge_path(name), json={"excluded": True})
    return {
        "tokens": {name: link[-32:] for name, link in site.links.items() if name != "cy"},
        "pending": {name: clients[name].pair(details=True) for name in ("ann", "bo")},
        "votes": votes,
    }


def main():
    target = Path(__file__).with_name(f"v{FORMAT_VERSION}.db")
    if target.exists():
        raise SystemExit(f"{target} exists, and must stay as it is.")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows = "".join(f"{model},Prompt {prompt},{model}\n" for model in MODELS for prompt in range(3))
        (folder / "answers.csv").write_text(f"model,prompt,text\n{rows}", "utf-8")
        pr.ask(folder / "answers.csv", lambda text: "tie", folder / "study.db", name="robot", budget=8)
        options = ["--judges", "ann,bo,cy,dee", "--open", "--question", "Which bird?", "--target", "9"]
        site = Server(["collect", "study.db", "--items", "answers.csv", *options], folder)
        try:
            expected = fill(site)
        finally:
            site.stop()
        shutil.copyfile(folder / "study.db", target)
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in expected.items())
    target.with_suffix(".json").write_text("{" + ",\n".join(lines) + "}\n")


if __name__ == "__main__":
    main()
