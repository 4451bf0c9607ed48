"""Records real programs between two test hosts. It needs root.

Each scene has a pair of network namespaces of its own, joined by one link and by nothing else. The
addresses are from the range set aside for benchmarks, and every scene ends within a minute.
"""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

CLIENT, SERVER = "198.18.0.1", "198.18.0.2"
# The server answers for the first 32 addresses of this network, and drops what goes to the rest.
FARM = "198.19.0.0/24"
LONGEST = 45

WEB = (
    "for n in $(seq 40); do head -c $((n * n * 700)) /dev/zero > $n; done; "
    "head -c 900 /dev/urandom > page; python3 -m http.server 80"
)
SSH = (
    "mkdir -p /run/sshd; ssh-keygen -qN '' -t ed25519 -f key; /usr/sbin/sshd -De -f /dev/null -h $PWD/key "
    "-o PidFile=none -o StrictModes=no -o AuthorizedKeysFile=$PWD/key.pub -o MaxStartups=50 -p"
)
SIGN_IN = "ssh -F /dev/null -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null"
GUESS = f"sshpass -p wrong {SIGN_IN} -o NumberOfPasswordPrompts=1 -o PubkeyAuthentication=no nobody@{SERVER}"
DNS = "dnsmasq -k -C /dev/null --pid-file= --no-resolv --address=/example.net/198.18.0.2"
NMAP = "nmap -n --max-retries 1 --max-rtt-timeout 200ms"
IODINE = (
    f"iodine -f -r -P test -T {{}} {SERVER} t.example.net & sleep 8; ping -c 40 -i 0.2 -s {{}} 198.19.1.1"
)
IODINED = "iodined -f -c -P test 198.19.1.1 t.example.net"
HOLD = f"""python3 -c "
import socket, time
held = [socket.create_connection(('{SERVER}', 80)) for _ in range(250)]
for line in [b'GET / HTTP/1.1'] + [b'X-Wait: 1'] * 6:
    [each.send(line + bytes([13, 10])) for each in held]
    time.sleep(5)" """
LISTEN = """python3 -c "
import socket
door = socket.create_server(('', 80), backlog=500)
held = [door.accept() for _ in range(500)]" """
REFLECT = f"""python3 -c "
import os, socket, time
for turn in range(1500):
    with socket.socket(type=socket.SOCK_DGRAM) as reflector:
        reflector.bind((f'198.19.0.{{1 + turn % 31}}', 389))
        reflector.sendto(os.urandom(2900), ('{CLIENT}', 20000 + turn))
    time.sleep(0.001)" """
ASK = f"""python3 -c "
import random, socket, time
for turn in range(150):
    name = random.choice(['img%d', 'edge-%d', 'api%d']).encode() % random.randrange(60)
    question = b''.join(bytes([len(label)]) + label for label in [name, b'example', b'net', b''])
    with socket.socket(type=socket.SOCK_DGRAM) as asker:
        asker.sendto(bytes([0, 1, 1, 0, 0, 1] + [0] * 6) + question + bytes([0, 1, 0, 1]), ('{SERVER}', 53))
        asker.recv(512)
    time.sleep(random.expovariate(10))" """


@dataclass
class Take:
    """What the client and the server run."""

    name: str
    label: str
    client: str
    server: str = "true"


def _repeat(times: int, command: str) -> str:
    return f"for n in $(seq {times}); do {command}; done"


TAKES = [
    Take("syn-scan", "scan", f"{NMAP} -Pn -sS {SERVER}", WEB),
    Take("connect-scan", "scan", f"{NMAP} -Pn -sT --top-ports 100 {SERVER}", WEB),
    Take("slow-scan", "scan", f"{NMAP} -Pn -sS --top-ports 25 --scan-delay 1s {SERVER}", WEB),
    Take("xmas-scan", "scan", f"{NMAP} -Pn -sX -F {SERVER}"),
    Take("udp-scan", "scan", f"{NMAP} -Pn -sU -F --min-rate 50 {SERVER}"),
    Take("protocol-scan", "scan", f"{NMAP} -Pn -sO --min-rate 50 {SERVER}"),
    Take("ping-sweep", "scan", f"{NMAP} -sn -PE {FARM}"),
    Take("host-discovery", "scan", f"{NMAP} -sn {FARM}"),
    Take("web-sweep", "scan", f"{NMAP} -Pn -sT -p 80 {FARM}", WEB),
    Take("syn-flood", "flood", f"hping3 -nq -S -p 80 -i u300 -c 6000 {SERVER}", WEB),
    Take("ack-flood", "flood", f"hping3 -nq -A -p 443 -i u300 -c 3000 {SERVER}"),
    Take("udp-flood", "flood", f"hping3 -nq --udp -p 5000 -d 900 -i u200 -c 6000 {SERVER}"),
    Take("ping-flood", "flood", f"ping -nqf -c 10000 {SERVER}"),
    Take("request-flood", "flood", f"wrk -t 1 -c 5 -d 3 http://{SERVER}/page", WEB),
    Take("held-connections", "flood", HOLD, LISTEN),
    Take("reflection", "flood", "sleep 12", f"sleep 2; {REFLECT}"),
    Take("ssh-guessing", "brute_force", _repeat(25, GUESS), f"{SSH} 22"),
    Take(
        "ssh-guessing-parallel",
        "brute_force",
        _repeat(4, f"({_repeat(8, GUESS + ' -p 4022')}) & true") + "; wait",
        f"{SSH} 4022",
    ),
    Take("beacon", "beacon", _repeat(20, f"curl -so /dev/null {SERVER}/page; sleep 2"), WEB),
    Take(
        "beacon-jitter",
        "beacon",
        _repeat(25, f"curl -so /dev/null {SERVER}/page; sleep 1.$((RANDOM % 6))"),
        WEB,
    ),
    Take("beacon-unanswered", "beacon", _repeat(20, f"curl -s {SERVER}:4444; sleep 2")),
    Take("tunnel-txt", "dns_tunnel", IODINE.format("TXT", 600), IODINED),
    Take("tunnel-cname", "dns_tunnel", IODINE.format("CNAME", 40), IODINED),
    Take(
        "downloads",
        "benign",
        _repeat(60, f"curl -so /dev/null {SERVER}/$((1 + RANDOM % 40)); sleep 0.$((RANDOM % 9))"),
        WEB,
    ),
    Take(
        "many-servers",
        "benign",
        _repeat(60, "curl -so /dev/null 198.19.0.$((1 + n % 31))/$((1 + RANDOM % 20))"),
        WEB,
    ),
    Take(
        "ssh-work",
        "benign",
        _repeat(16, f"{SIGN_IN} -i key {SERVER} head -c $((RANDOM * 9)) /dev/urandom"),
        f"{SSH} 22",
    ),
    Take("media-stream", "benign", f"iperf3 -c {SERVER} -u -b 4M -t 6", "iperf3 -s"),
    Take("fleet-ping", "benign", _repeat(8, "seq 31 | xargs -I _ ping -nqc 1 198.19.0._; sleep 2")),
    Take("lookups", "benign", ASK, DNS),
]


@contextmanager
def _running(namespace: str, script: str, folder: str) -> Iterator[subprocess.Popen[bytes]]:
    command = ["ip", "netns", "exec", namespace, "timeout", str(LONGEST + 10), "bash", "-c", script]
    quiet = subprocess.DEVNULL
    plain = {"PATH": os.environ["PATH"]}
    process = subprocess.Popen(
        command, cwd=folder, env=plain, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True
    )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGTERM)
        process.wait()


def _record(folder: Path, take: Take) -> tuple[Path, str]:
    capture = folder.resolve() / f"lab-{take.name}.pcap"
    client, server = (f"gannet-{os.getpid()}-{take.name}-{side}" for side in "cs")
    with ExitStack() as stack:
        for namespace in (client, server):
            subprocess.run(["ip", "netns", "add", namespace], check=True)
            stack.callback(subprocess.run, ["ip", "netns", "delete", namespace])
        for line in [
            f"-n {client} link add wire type veth peer name wire netns {server}",
            f"-n {client} address add {CLIENT}/30 dev wire",
            f"-n {server} address add {SERVER}/30 dev wire",
            f"-n {server} address add 198.19.0.0/27 dev lo",
            *(
                f"-n {namespace} link set {link} up"
                for namespace in (client, server)
                for link in ("lo", "wire")
            ),
            f"-n {client} route add {FARM} via {SERVER}",
        ]:
            subprocess.run(["ip", *line.split()], check=True)
        scratch = stack.enter_context(tempfile.TemporaryDirectory())
        stack.enter_context(
            _running(client, f"exec tcpdump -Z root -U -s 400 -c 40000 -i wire -w {capture}", scratch)
        )
        stack.enter_context(_running(server, take.server, scratch))
        time.sleep(3)
        stack.enter_context(_running(client, f"({take.client}) & sleep {LONGEST} & wait -n", scratch)).wait()
        time.sleep(1.5)
    return capture, take.label


def record(folder: Path) -> list[tuple[Path, str]]:
    """Each capture, with its label."""
    with ThreadPoolExecutor(10) as pool:
        return list(pool.map(partial(_record, folder), TAKES))
