"""How time and memory grow from a job's usual size to ten times that."""

from collections.abc import Callable

from common import DATA, WORK, Targets, Usage, main, pd, run

import polars as pl
from captures import large_capture
from tables import Shape, made_up
from urls import RECIPE

# Sorting, and caches that no longer hold the data, cost a little beyond tenfold.
GROWTH = 13


def grows(targets: Targets, what: str, job: Callable[[int], Usage], memory: float = GROWTH) -> None:
    usual, large = job(1), job(10)
    print(f"       {what}:", *(f"{own.seconds:.1f} s, {own.megabytes:.0f} MB;" for own in (usual, large)))
    targets.at_most(
        f"{what}: growth of processor time", large.processor_seconds / usual.processor_seconds, GROWTH
    )
    targets.at_most(f"{what}: growth of memory", large.megabytes / usual.megabytes, memory)


def urls(targets: Targets) -> None:
    """Each copy of the corpus gets domains of its own, by a letter before the last two labels."""
    corpus, path = pl.from_pandas(pd.read_csv(DATA / "url/train.csv.zst", dtype=str)), WORK / "scaled.csv"
    domain = r"([a-z][^./:]*\.[a-z]+(?:[/:?]|$))"

    def train(times: int) -> Usage:
        copies = (
            corpus.with_columns(pl.col("url").str.replace(domain, letter + "${1}"))
            for letter in ["", *"bcdfghjkl"][:times]
        )
        pl.concat(copies).write_csv(path)
        return run("train", path, *RECIPE, "--set", "refit=false", "-o", WORK / "scaled.gannet")

    grows(targets, "training on 1.7 million URLs", train)
    whole = pl.read_csv(path, columns=["url"], infer_schema=False)

    def scan(times: int) -> Usage:
        whole.sample(len(corpus) * times, shuffle=True, seed=0).write_csv(path)
        return run("scan", path)

    grows(targets, "scanning them", scan, memory=1.5)
    path.unlink()


def tables(targets: Targets) -> None:
    table, model = made_up(Shape(5_000_000, 40)), WORK / "scaled.gannet"
    paths = {times: WORK / f"scaled-{times}.csv" for times in (1, 10)}
    for times, path in paths.items():
        table[: 500_000 * times].write_csv(path)
    grows(
        targets,
        "training on 500,000 rows of 40 columns",
        lambda times: run("train", paths[times], "--set", "trees=100", "-o", model),
    )
    grows(targets, "scanning them", lambda times: run("scan", paths[times], "--model", model), memory=1.5)
    grows(targets, "measuring on them", lambda times: run("eval", model, paths[times]))
    for path in paths.values():
        path.unlink()


def packets(targets: Targets) -> None:
    def scan(times: int) -> Usage:
        # The first reading of a large file comes from the disk.
        return min(run("scan", large_capture(2 * times)) for _ in range(3))

    grows(targets, "scanning 2 million packets", scan, memory=3)
    large_capture(20).unlink()


if __name__ == "__main__":
    main(__doc__, {"urls": urls, "tables": tables, "packets": packets})
