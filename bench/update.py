"""A URL model that knows phishing up to 2024, before and after 1,000 rows of January 2025."""

import json

from common import DATA, WORK, Figures, Targets, gannet, pd


def main() -> None:
    WORK.mkdir(parents=True, exist_ok=True)
    table = pd.read_csv(DATA / "url/train.csv.zst", dtype=str, keep_default_na=False)
    is_benign = table["label"].isin(["0", "benign"])
    month = table["date"].str[:7]
    # Benign rows are dealt by the name before their suffix, so that a site stays on one side.
    sites = (
        table["url"].str.extract(r"([^./:]+)\.(?:[^./:]{2,3}\.)?[^./:]+(?:[/:?]|$)", expand=False).fillna("")
    )
    is_tested = pd.util.hash_pandas_object(sites, index=False) % 8 == 0
    parts = {
        "old": table[(is_benign & ~is_tested) | (~is_benign & (month < "2025"))],
        "new": table[~is_benign & (month == "2025-01")].sample(1000, random_state=0),
        "later": table[(is_benign & is_tested) | (~is_benign & month.between("2025-02", "2025-06"))],
    }
    for name, part in parts.items():
        part.to_csv(WORK / f"{name}.csv", index=False)
    old, new = WORK / "2024.gannet", WORK / "2025.gannet"
    gannet("train", WORK / "old.csv", "--popular", DATA / "url/popular-origins.csv.zst", "-o", old)
    gannet("train", WORK / "new.csv", "--from", old, "-o", new)
    figures: list[Figures] = [
        json.loads(gannet("eval", model, WORK / "later.csv", "--json")) for model in (old, new)
    ]

    targets = Targets()
    for before, after in zip(*(own["recall_at_fpr"] for own in figures), strict=True):
        detail = f"{after['recall']:.4f} against {before['recall']:.4f}"
        targets.check(
            f"recall at {after['fpr']:.2%} false alarms", detail, after["recall"] > before["recall"]
        )
    print(
        "at the unchanged thresholds:",
        *(f"recall {own['recall']:.4f}, false alarms {own['fpr']:.5f};" for own in figures),
    )
    targets.finish()


if __name__ == "__main__":
    main()
