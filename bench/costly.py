"""What the costly-feature agent reaches for its budget, beside its rivals and LightGBM with everything."""

import json
from functools import partial

from common import DATA, THREADS, WORK, Figures, Targets, gannet, main, np, pd

KDD = DATA / "tables/kdd99/corrected.gz", DATA / "tables/kdd99/kddcup.data_10_percent.gz"

KDD_SETTINGS = ["--set", "class_weights=root"]
LOOKUPS = {
    ("dns", 1): "domain_spf asn_ip qty_ip_resolved qty_nameservers qty_mx_servers ttl_hostname",
    ("registration", 3): "time_domain_activation time_domain_expiration",
    ("page", 5): "time_response tls_ssl_certificate qty_redirects",
    ("search", np.inf): "url_google_index domain_google_index",
}


def measure(train: object, test: object, *options: object) -> Figures:
    model = WORK / "costly.gannet"
    gannet("train", train, "-o", model, "--learner", "costly", "--holdout", 0, *options)
    figures: Figures = json.loads(gannet("eval", model, test, "--json"))
    return figures


def kdd(is_papers: bool, targets: Targets) -> None:
    name, files = ("the paper's direction", KDD) if is_papers else ("the usual direction", KDD[::-1])
    # Attacks that training never saw cost more, and the usual test file has many, so budgets leave room.
    own = ["--set", "budget=7", "--set", "strong=leafwise"] if is_papers else ["--set", "budget=3.5"]
    agent = measure(*files, *KDD_SETTINGS, *own)
    subset = measure(*files, *KDD_SETTINGS, "--set", "budget=8", "--set", "policy=subset")
    targets.at_most(f"KDD, {name}: features a row", agent["mean_cost"], 8)
    targets.at_least(f"KDD, {name}: accuracy", agent["accuracy"], 0.975 if is_papers else 0.915)
    if is_papers:
        targets.at_least(f"KDD, {name}: macro F1", agent["macro_f1_true_classes"], 0.4)
    for key in ("accuracy", "macro_f1_true_classes"):
        targets.at_least(f"KDD, {name}: {key} over a fixed 8", agent[key], subset[key])


def vrbancic(targets: Targets) -> None:
    from lightgbm import LGBMClassifier
    from sklearn.model_selection import train_test_split

    table = pd.read_csv(DATA / "tables/vrbancic/dataset_full.zip")
    train, test = train_test_split(table, test_size=0.25, stratify=table["phishing"], random_state=0)
    files = WORK / "vrbancic-train.csv", WORK / "vrbancic-test.csv"
    for part, file in zip((train, test), files, strict=True):
        part.to_csv(file, index=False)
    costs = [(name, cost, group) for (group, cost), names in LOOKUPS.items() for name in names.split()]
    pd.DataFrame(costs, columns=["feature", "cost", "group"]).to_csv(WORK / "costs.csv", index=False)
    peer = LGBMClassifier(n_estimators=500, num_leaves=127, n_jobs=THREADS, verbose=-1)
    everything = peer.fit(train.iloc[:, :-1], train["phishing"]).score(test.iloc[:, :-1], test["phishing"])

    for budget in (0.3, 0.6, 1.35):
        options = ["--costs", WORK / "costs.csv", "--set", f"budget={budget}"]
        agent, cascade = (measure(*files, *options, "--set", f"policy={own}") for own in ("trees", "cascade"))
        spent = f"at {agent['mean_cost']:.2f} against {cascade['mean_cost']:.2f}"
        targets.at_least(f"Vrbančič: agent over cascade, {spent}", agent["accuracy"], cascade["accuracy"])
    targets.at_most("Vrbančič: mean cost", agent["mean_cost"], 1.35)
    targets.at_least("Vrbančič: within 0.3 points of LightGBM", agent["accuracy"], everything - 0.003)


def payloads(targets: Targets) -> None:
    """CSIC 2010's distinct requests, a fifth of them held back."""
    table = pd.read_csv(
        DATA / "payloads/csic_database.csv.zip", usecols=["Method", "URL", "content", "classification"]
    )
    table.drop_duplicates(["Method", "URL", "content"]).to_csv(WORK / "csic.csv", index=False)
    common = [WORK / "csic.csv", "-o", WORK / "payload.gannet", "--payload", "Method,URL,content", "--json"]
    guessing = 0.0
    for learner in (["logistic"], ["vgg19", "--set", "epochs=4"]):
        figures = json.loads(gannet("train", *common, "--learner", *learner))
        guessing = max(figures["threats"], figures["rows"] - figures["threats"]) / figures["rows"]
        targets.at_least(
            f"CSIC, {learner[0]} (ROC AUC {figures['roc_auc']:.4f}): accuracy", figures["accuracy"], guessing
        )


if __name__ == "__main__":
    directions = {"kdd-paper": partial(kdd, True), "kdd-usual": partial(kdd, False)}
    main(__doc__, {**directions, "vrbancic": vrbancic, "payloads": payloads})
