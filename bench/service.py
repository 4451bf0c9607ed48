"""`gannet serve` beside FastAPI with scikit-learn's n-gram SVM, under wrk on the same cores."""

import json
import os
import signal
import socket
import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing import Process
from pathlib import Path
from threading import Timer
from typing import Any

from common import DATA, GANNET, THREADS, WORK, Array, Targets, chosen, np, pd, run

from urls import MILLION, svm

SECONDS = 5
ROUNDS = 3
URLS = 200_000
# A peer scores no slower for being trained on fewer rows.
PEER_TRAINING_ROWS = 10_000
# Sends each line of a file as a body, in turn, and counts every answer that is not a 200.
WRK_SCRIPT = """
local requests, turn = {}, 0
function init(arguments)
  for body in io.lines(arguments[1]) do
    table.insert(requests, wrk.format("POST", "/v1/scan", {["Content-Type"] = "application/json"}, body))
  end
end
function request()
  turn = turn % #requests + 1
  return requests[turn]
end
function done(summary, latency)
  local failed = 0
  for _, count in pairs(summary.errors) do failed = failed + count end
  print(string.format('{"requests": %d, "failed": %d, "seconds": %f, "p99_ms": %f}',
    summary.requests, failed, summary.duration / 1e6, latency:percentile(99) / 1e3))
end
"""


def prepare() -> pd.DataFrame:
    """Writes URLs, 1% of them malicious, as a list and as bodies; gives rows to train the peer."""
    corpus = pd.read_csv(DATA / "url/train.csv.zst").drop_duplicates("url").sample(frac=1, random_state=0)
    rest = corpus[PEER_TRAINING_ROWS:]
    benign, malicious = (rest["url"][rest["label"] == label] for label in ("benign", "malicious"))
    chosen_urls = pd.concat([benign[: URLS * 99 // 100], malicious[: URLS // 100]])
    urls = chosen_urls.sample(frac=1, random_state=0).tolist()
    (WORK / "served.txt").write_text(("\n".join(urls) + "\n") * (MILLION // URLS))
    for size in (1, 1000):
        bodies = (json.dumps({"urls": urls[at : at + size]}) for at in range(0, URLS, size))
        (WORK / f"bodies-{size}.jsonl").write_text("\n".join(bodies) + "\n")
    (WORK / "post.lua").write_text(WRK_SCRIPT)
    return corpus[:PEER_TRAINING_ROWS]


def load(address: str, size: int, connections: int) -> Any:
    command = ["wrk", "-t1", f"-c{connections}", f"-d{SECONDS}s", "-s", str(WORK / "post.lua"), address]
    output = subprocess.check_output([*command, "--", str(WORK / f"bodies-{size}.jsonl")], text=True)
    return json.loads(output.splitlines()[-1])


@contextmanager
def gannet_server(*options: object) -> Iterator[tuple[str, subprocess.Popen[str]]]:
    command = [GANNET, "serve", "--listen", "0", "--corrections", WORK / "corrections.jsonl", *options]
    with subprocess.Popen(list(map(str, command)), stderr=subprocess.PIPE, text=True) as server:
        assert server.stderr
        try:
            yield server.stderr.readline().split()[-1], server
        finally:
            server.terminate()


def serve_peer(listener: socket.socket, score: Callable[[list[str]], Array]) -> None:
    """FastAPI at its fastest: uvloop, httptools, no access log, no thread pool, no response model."""
    import uvicorn
    from fastapi import FastAPI
    from fastapi.responses import JSONResponse
    from pydantic import BaseModel

    class Question(BaseModel):
        urls: list[str]

    async def scan(question: Question) -> JSONResponse:
        rows = zip(question.urls, score(question.urls).tolist(), strict=True)
        results = [
            {"url": url, "score": value, "verdict": "malicious" if value > 0 else "benign"}
            for url, value in rows
        ]
        return JSONResponse({"results": results})

    app = FastAPI()
    app.add_api_route("/v1/scan", scan, methods=["POST"])
    uvicorn.Server(uvicorn.Config(app, loop="uvloop", http="httptools", log_level="error")).run([listener])


@contextmanager
def peer_server(rows: pd.DataFrame) -> Iterator[str]:
    """One worker for each core, each with its own socket so that the connections are shared out."""
    score, first = svm(rows), socket.create_server(("127.0.0.1", 0), reuse_port=True)
    others = [socket.create_server(first.getsockname(), reuse_port=True) for _ in range(THREADS - 1)]
    workers = [Process(target=serve_peer, args=(listener, score)) for listener in (first, *others)]
    for worker in workers:
        worker.start()
    try:
        address = f"http://127.0.0.1:{first.getsockname()[1]}"
        load(address, 1, 32)
        yield address
    finally:
        for worker in workers:
            worker.terminate()
            worker.join()


def speed(targets: Targets, rows: pd.DataFrame) -> None:
    def seconds_each(address: str, size: int, connections: int) -> float:
        figures = load(address, size, connections)
        assert figures["failed"] == 0, figures
        rate = figures["requests"] / figures["seconds"]
        print(f"       {rate:,.0f} requests of {size} a second, p99 {figures['p99_ms']:.1f} ms")
        return float(1 / rate / size)

    with gannet_server() as (ours, _), peer_server(rows) as theirs:
        rounds = [
            (
                seconds_each(ours, 1, 32),
                seconds_each(theirs, 1, 32),
                seconds_each(ours, 1000, 4),
                run("scan", WORK / "served.txt")[0] / MILLION,
            )
            for _ in range(ROUNDS)
        ]
    single, peer, batch, scan = np.median(rounds, axis=0)
    targets.faster("single URLs against FastAPI and the SVM", single, peer, 10, "us")
    targets.faster("batches of 1,000 against gannet scan, a URL", batch, scan, 0.5, "us")


def endurance(targets: Targets, _: pd.DataFrame) -> None:
    block, sent, failed = WORK / "block.txt", 0, 0
    megabytes: list[float] = []
    block.write_text("")
    with gannet_server("--block", block) as (address, server):
        while sent < MILLION or len(megabytes) < 8:
            block.write_text("".join(f"name-{sent}-{index}.example\n" for index in range(10_000)))
            for second in range(SECONDS - 1):
                Timer(second + 0.5, os.kill, (server.pid, signal.SIGHUP)).start()
            figures = load(address, 1, 32)
            sent, failed = sent + figures["requests"], failed + figures["failed"]
            time.sleep(0.2)
            status = Path(f"/proc/{server.pid}/status").read_text()
            megabytes.append(int(status.split("VmRSS:")[1].split()[0]) / 1024)
        with urllib.request.urlopen(f"{address}/metrics") as response:
            reloads = response.read().decode().split('gannet_reloads_total{outcome="done"} ')[1].split()[0]
    targets.at_most(f"failures in {sent:,} requests, {reloads} reloads", failed, 0)
    print("       resident MB after each round:", *(f"{size:.0f}" for size in megabytes))
    half = len(megabytes) // 2
    targets.at_most("memory, second half over first", max(megabytes[half:]) / max(megabytes[:half]), 1.1)


def main() -> None:
    WORK.mkdir(parents=True, exist_ok=True)
    targets, parts = Targets(), {"speed": speed, "endurance": endurance}
    names, rows = chosen(__doc__, list(parts)), prepare()
    for name in names:
        parts[name](targets, rows)
    targets.finish()


if __name__ == "__main__":
    main()
