"""The built-in URL model: how well it detects, and how fast it scans beside Python peers."""

import json
import math
import re
from collections import Counter
from collections.abc import Callable
from multiprocessing import Pool
from pathlib import Path
from typing import Any

from common import DATA, THREADS, WORK, Array, Targets, gannet, main, np, pd, run, timed

MILLION = 1_000_000
# A peer scores no slower for being trained on fewer rows.
PEER_TRAINING_ROWS = 50_000
RECIPE = ["--set", "harden=true", "--set", "screen=0.2"]
PREFIX = re.compile(r"^(\w+://)?(www\.)?")
KEYWORDS = re.compile("login|secure|account|verify|update|bank|signin|confirm")
scorer: Callable[[list[str]], Array]


def detection(targets: Targets) -> None:
    def measured(path: Path) -> Any:
        return json.loads(gannet("eval", "builtin:url", path, "--by", "slice", "--json"))

    def recall(result: Any, name: str, rate: float) -> float:
        return float(next(at["recall"] for at in result["by"][name]["recall_at_fpr"] if at["fpr"] == rate))

    whole = measured(DATA / "url/test.csv.zst")
    table = pd.read_csv(DATA / "url/test.csv.zst")
    table["url"] = table["url"].str.replace(r"^(\w+://)?([^/?#]*@)?([^/?#]*).*", r"\3", regex=True)
    table.to_csv(WORK / "hosts.csv", index=False)
    targets.at_least("phishing recall at 0.1% false alarms", recall(whole, "phishing", 0.001), 0.56)
    targets.at_least("phishing recall at 1%", recall(whole, "phishing", 0.01), 0.76)
    targets.at_least(
        "from hosts alone, at 0.1%", recall(measured(WORK / "hosts.csv"), "phishing", 0.001), 0.35
    )
    targets.at_least("hosted recall at 1%", recall(whole, "hosted", 0.01), 0.55)
    targets.at_most("false alarms at the default threshold", whole["fpr"], 0.0015)
    for name, figures in whole["by"].items():
        if figures["fpr"] is not None:
            targets.at_most(f"  in {name}", figures["fpr"], 0.005)


def lexical(url: str) -> list[float]:
    """The lexical features of the ensemble paper's Table 1."""
    url = PREFIX.sub("", url)
    host, _, path = url.partition("/")
    shares = [count / len(url) for count in Counter(url).values()]
    counts = [part.count(mark) for part in (host, path) for mark in ".,-@?=_/&%"]
    kinds = [sum(map(kind, part)) for part in (host, path) for kind in (str.isdigit, str.isalpha)]
    entropy = -sum(share * math.log2(share) for share in shares)
    return [
        len(url),
        len(host),
        len(host.rpartition(".")[2]),
        *counts,
        *kinds,
        entropy,
        len(KEYWORDS.findall(url)),
    ]


def svm(rows: pd.DataFrame) -> Callable[[list[str]], Array]:
    from sklearn.feature_extraction.text import HashingVectorizer
    from sklearn.svm import LinearSVC

    grams = HashingVectorizer(
        analyzer="char", ngram_range=(1, 5), n_features=2**21, binary=True, alternate_sign=False
    )
    model = LinearSVC(C=0.5).fit(grams.transform([PREFIX.sub("", url) for url in rows["url"]]), rows["label"])
    return lambda urls: model.decision_function(grams.transform([PREFIX.sub("", url) for url in urls]))


def catboost(rows: pd.DataFrame) -> Callable[[list[str]], Array]:
    from catboost import CatBoostClassifier

    model = CatBoostClassifier(iterations=200, depth=8, verbose=False, allow_writing_files=False)
    model.fit([lexical(url) for url in rows["url"]], rows["label"])
    return lambda urls: model.predict_proba(
        np.array([lexical(url) for url in urls], np.float32), thread_count=1
    )[:, 1]


def to_json_lines(urls: list[str]) -> str:
    scores = scorer(urls).tolist()
    return "".join(
        json.dumps({"url": url, "score": score}) + "\n" for url, score in zip(urls, scores, strict=True)
    )


def peer_scan(path: Path) -> None:
    urls = path.read_text().splitlines()
    with Pool(THREADS) as pool, (WORK / "peer.jsonl").open("w") as out:
        out.writelines(
            pool.imap(to_json_lines, (urls[at : at + 10_000] for at in range(0, len(urls), 10_000)))
        )


def speed(targets: Targets) -> None:
    global scorer
    corpus = pd.read_csv(DATA / "url/train.csv.zst").drop_duplicates("url").sample(frac=1, random_state=0)
    benign, malicious = (corpus["url"][corpus["label"] == label] for label in ("benign", "malicious"))
    ours = {}
    for percent in (1, 30):
        count = MILLION * percent // 100
        urls = pd.concat([benign[: MILLION - count], malicious[:count]]).sample(frac=1, random_state=0)
        (WORK / f"million-{percent}.txt").write_text("\n".join(urls) + "\n")
        ours[percent], _, megabytes = min(run("scan", WORK / f"million-{percent}.txt") for _ in range(3))
        targets.at_most(f"a million URLs, {percent}% malicious, in {ours[percent]:.2f} s: MB", megabytes, 200)
    for peer in (svm, catboost):
        scorer = peer(corpus[:PEER_TRAINING_ROWS])
        theirs, _ = timed(lambda: peer_scan(WORK / "million-1.txt"))
        targets.faster(f"a million URLs against Python's {peer.__name__}", ours[1], theirs, 10)
    cold = np.median([run("scan", "https://paypa1-login.example/verify", "--explain")[0] for _ in range(15)])
    targets.at_most("one URL from a cold start, ms", float(cold) * 1000, 50)


def training(targets: Targets) -> None:
    popular, model = DATA / "url/popular-origins.csv.zst", WORK / "url.gannet"
    seconds, _, megabytes = run(
        "train", DATA / "url/train.csv.zst", "--popular", popular, *RECIPE, "-o", model
    )
    targets.at_most("training the built-in model, s", seconds, 300)
    targets.at_most("training the built-in model, MB", megabytes, 4000)
    targets.at_most("its file, MB", model.stat().st_size / 1e6, 8)
    ids = [json.loads(gannet("inspect", name, "--json"))["id"] for name in (model, "builtin:url")]
    targets.check("it is the committed model, byte for byte", " and ".join(ids), ids[0] == ids[1])


if __name__ == "__main__":
    main(__doc__, {"detection": detection, "speed": speed, "training": training})
