"""Who can reach ``serve``, and how its workers start and stop."""

import os
import signal

import pytest

import prefrank as pr
from tests.server.launching import until


@pytest.fixture
def model(tmp_path):
    pr.save(pr.BradleyTerry().fit([("x", "y"), ("x", "y"), ("y", "x")]), tmp_path / "board.prefrank")
    return "board.prefrank"


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "''", "0", "192.0.2.1"])
def test_without_a_key_no_address_beyond_loopback_is_even_taken(run, model, monkeypatch, host):
    def bound(address, port):
        raise pr.PrefrankError("The test stops before the port is taken.")

    monkeypatch.setattr("prefrank.server.serving.bound", bound)
    monkeypatch.delenv("PREFRANK_KEY", raising=False)
    refused = run(f"serve {model} --host {host}")
    assert (refused.status, "PREFRANK_KEY" in refused.err) == (2, True)
    assert "The test stops" in run(f"serve {model} --host localhost").err
    monkeypatch.setenv("PREFRANK_KEY", "sesame")
    assert "The test stops" in run(f"serve {model} --host {host}").err


def test_a_foreign_host_header_is_refused_unless_there_is_a_key(launch, model):
    keyless, keyed = launch(f"serve {model}"), launch(f"serve {model}", PREFRANK_KEY="sesame")
    own = ["localhost", "LocalHost:80", "127.0.0.1:8000", "[::1]", "[::1]:8000", "shop.localhost"]
    foreign = ["shop.example", "localhost.example:8000", "127.0.0.1.example", "192.0.2.1"]
    for host in own + foreign:
        headers = {"Host": host, "Authorization": "Bearer sesame"}
        answer = keyless.http.get("/leaderboard", headers=headers)
        assert answer.status_code == (200 if host in own else 403), host
        assert keyed.http.get("/leaderboard", headers=headers).status_code == 200
    assert "PREFRANK_KEY" in answer.json()["detail"]


def test_workers_check_the_host_and_stop_on_ctrl_c(launch, model):
    server = launch(f"serve {model} --workers 2")
    until(server.is_healthy)
    assert server.http.get("/health", headers={"Host": "shop.example"}).status_code == 403
    os.kill(server.process.pid, signal.SIGINT)
    assert (server.wait(), server.is_healthy()) == (130, None)


def test_a_worker_that_cannot_start_ends_the_command(launch, model, tmp_path):
    server = launch(f"serve {model} --workers 2")
    (tmp_path / model).unlink()
    assert server.wait() == 1
    assert "Cannot open" in server.err
