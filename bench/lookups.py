"""Look-ups: what the built-in policy gains, and how many fit in flight. All servers are on loopback."""

import asyncio
import json
import multiprocessing
import socket
import subprocess
from typing import Any

from common import DATA, GANNET, WORK, Targets, chosen, gannet, timed

DOMAINS, DELAY, CONCURRENCY = 10_000, 0.1, 256
RECORD = b'{"objectClassName":"domain","events":[{"eventAction":"registration","eventDate":"2020-01-01"}]}'


class Resolver(asyncio.DatagramProtocol):
    """Gives every name a public address, which is never connected to, and every address a system."""

    def connection_made(self, transport: Any) -> None:
        self.transport = transport

    def datagram_received(self, query: bytes, peer: Any) -> None:
        end = query.index(0, 12) + 5
        data = {1: b"\x0b" + query[:2] + b"\x01", 16: b"\x0564500"}.get(query[end - 3])
        record = (
            b"\xc0\x0c" + query[end - 4 : end] + b"\0\0\0\x3c\0" + bytes([len(data)]) + data if data else b""
        )
        reply = query[:2] + bytes([0x81, 0x80, 0, 1, 0, bool(data), 0, 0, 0, 0]) + query[12:end] + record
        asyncio.get_running_loop().call_later(DELAY, self.transport.sendto, reply, peer)


class Registry(asyncio.Protocol):
    def connection_made(self, transport: Any) -> None:
        self.transport = transport

    def data_received(self, data: bytes) -> None:
        reply = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(RECORD), RECORD)
        asyncio.get_running_loop().call_later(DELAY, self.transport.write, reply)


def serve(datagrams: socket.socket, streams: socket.socket) -> None:
    loop = asyncio.new_event_loop()
    loop.run_until_complete(loop.create_datagram_endpoint(Resolver, sock=datagrams))
    loop.run_until_complete(loop.create_server(Registry, sock=streams, backlog=4096))
    loop.run_forever()


def concurrency(targets: Targets) -> None:
    datagrams, streams = socket.socket(type=socket.SOCK_DGRAM), socket.create_server(("127.0.0.1", 0))
    datagrams.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 8 << 20)
    datagrams.bind(("127.0.0.1", 0))
    dns, registry = (f"127.0.0.1:{server.getsockname()[1]}" for server in (datagrams, streams))
    servers = multiprocessing.get_context("fork").Process(
        target=serve, args=(datagrams, streams), daemon=True
    )
    servers.start()
    urls = WORK / "domains.txt"
    urls.write_text("".join(f"https://site{number}.com/\n" for number in range(DOMAINS)))
    options = f"--lookups 4 --lookup-rate 0 --resolver {dns} --rdap http://{registry}/ --whois {registry}"
    command = [str(GANNET), "scan", str(urls), *options.split(), "--asn-zone", "asn.example.org"]
    seconds, done = timed(lambda: subprocess.run(command, stdout=subprocess.PIPE, text=True))
    servers.terminate()
    found = [" ".join(p["found"] for p in json.loads(line)["bought"]) for line in done.stdout.splitlines()]
    answered = sum("AS64500" in text and "name servers" in text and "registered" in text for text in found)
    targets.at_least("domains with DNS, ASN and registration answers", answered, DOMAINS)
    targets.at_most("seconds for them", seconds, 2 * DOMAINS * DELAY / CONCURRENCY)


def policy(targets: Targets) -> None:
    table = DATA / "tables/hannousse/dataset_phishing.csv.gz"
    report = json.loads(gannet("policy", table, "-o", WORK / "policy.gannet", "--json"))
    offline, trials = report["offline"], report["trials"][:-1]
    for buyer in ("agent", "cascade"):
        own = [trial[buyer] for trial in trials if trial[buyer]["looked_up"] <= 0.3][-1]
        gain, recall = 1 - own["errors"] / offline["errors"], "recall_at_1_percent"
        targets.at_least(f"errors that the {buyer} saves on {own['looked_up']:.1%} of URLs", gain, 0.25)
        targets.at_least("its recall at 1% false alarms", own[recall], offline[recall])
    small = [trial for trial in trials if trial["budget"] <= 1]
    errors = [sum(trial[buyer]["errors"] for trial in small) for buyer in ("agent", "cascade")]
    targets.at_most("the agent's errors against the cascade's, budgets to 1", errors[0], errors[1])


if __name__ == "__main__":
    WORK.mkdir(parents=True, exist_ok=True)
    parts, results = {"policy": policy, "concurrency": concurrency}, Targets()
    for name in chosen(__doc__, list(parts)):
        parts[name](results)
    results.finish()
