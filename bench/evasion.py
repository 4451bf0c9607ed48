"""How much phishing the built-in model still finds once an attacker has disguised its URLs.

The disguises keep the registered domain, which is the one thing that costs an attacker money.
"""

import json
import random
import re
import subprocess
import sys
from collections.abc import Callable, Iterable
from typing import NamedTuple

from common import DATA, GANNET, Array, Targets, np, pd

WORDS = """about article blog books careers community culture docs education events features garden guide
health history library media music news opinion people photos recipes research science sport stories
travel university weather world""".split()  # noqa: SIM905
LABELS = "blog cdn docs en forum images library m media news research shop static wiki".split()  # noqa: SIM905
POPULAR = "en.wikipedia.org www.google.com github.com www.bbc.co.uk www.nytimes.com youtube.com".split()  # noqa: SIM905
PARTS = re.compile(r"(?:\w+://)?(?:[^/?#]*@)?(?:www\.)?([^/?#]*)([^?#]*)(.*)", re.DOTALL)
TRIES = 20
BEST = f"the best of {TRIES} tries"


class Url(NamedTuple):
    host: str
    path: str
    query: str

    @classmethod
    def of(cls, text: str) -> "Url":
        parts = PARTS.fullmatch(text)
        assert parts
        return cls(parts[1], parts[2].rstrip("/"), parts[3])

    def __str__(self) -> str:
        return "https://" + "".join(self)


def words(draw: random.Random, joint: str, count: int = 8) -> str:
    return joint.join(draw.sample(WORDS, count))


def in_query(url: Url, draw: random.Random) -> Url:
    pairs = "&".join(words(draw, "=", 2) for _ in range(4))
    return url._replace(query=url.query + ("&" if url.query else "?") + pairs)


def with_subdomains(url: Url, draw: random.Random) -> Url:
    if re.fullmatch(r"[\d.:]+|\[.*", url.host):
        return url
    return url._replace(host=".".join([*draw.sample(LABELS, draw.randint(1, 3)), url.host]))


def in_escapes(url: Url, _: random.Random) -> Url:
    return Url(*(re.sub(r"%..|([a-z])", lambda m: f"%{ord(m[1]):X}" if m[1] else m[0], part) for part in url))


def in_mixed_case(url: Url, draw: random.Random) -> Url:
    return Url(*("".join(draw.choice((c.lower(), c.upper())) for c in part) for part in url))


Disguise = Callable[[Url, random.Random], Url]
DISGUISES: dict[str, Disguise] = {
    "words after the path": lambda url, draw: url._replace(path=f"{url.path}/{words(draw, '-')}"),
    "words before the path": lambda url, draw: url._replace(path=f"/{words(draw, '/')}{url.path}"),
    "words in the query": in_query,
    "300 letters after the path": lambda url, _: url._replace(path=f"{url.path}/{'a' * 300}"),
    "added subdomains": with_subdomains,
    "percent-encoding": in_escapes,
    "letter case": in_mixed_case,
    "a popular name in the path": lambda url, draw: url._replace(path=f"/{draw.choice(POPULAR)}{url.path}"),
}


def some_disguises(url: Url, draw: random.Random) -> Url:
    for disguise in draw.sample(list(DISGUISES.values()), 3):
        url = disguise(url, draw)
    return url


def scan(urls: Iterable[object], model: str = "builtin:url") -> pd.DataFrame:
    text = "".join(f"{url}\n" for url in urls)
    command = [str(GANNET), "scan", "-", "--input-format", "list", "--model", model]
    output = subprocess.run(command, input=text, capture_output=True, text=True, check=False).stdout
    return pd.DataFrame(map(json.loads, output.splitlines()), columns=["score", "verdict"])


def recalls(urls: list[Url], is_found: Callable[[list[Url]], Array]) -> dict[str, float]:
    draw = random.Random(0)
    found = {"none": is_found(urls)}
    found |= {name: is_found([change(url, draw) for url in urls]) for name, change in DISGUISES.items()}
    tries = [is_found([some_disguises(url, draw) for url in urls]) for _ in range(TRIES)]
    found |= {"three at once": tries[0], BEST: np.all([found["none"], *tries], 0)}
    return {name: float(np.mean(flags)) for name, flags in found.items()}


def main() -> None:
    """A model file as the argument is measured in place of the built-in one."""
    table = pd.read_csv(DATA / "url/test.csv.zst")
    urls = [Url.of(text) for text in table["url"][table["slice"] == "phishing"]]
    figures = recalls(urls, lambda urls: (scan(urls, *sys.argv[1:])["verdict"] == "malicious").to_numpy())
    plain, adaptive, targets = figures.pop("none"), figures.pop(BEST), Targets()
    print(f"       recall with no disguise: {plain:.4f}; with {BEST}: {adaptive:.4f}")
    for name, recall in figures.items():
        targets.at_least(f"recall with {name}", recall, plain / 2)
    targets.finish()


if __name__ == "__main__":
    main()
