"""The intrusion paper's learners beside PyTorch and scikit-learn."""

from common import THREADS, WORK, Array, Arrays, Targets, arrays, chosen, np, pd, timed

import torch
from torch import nn

from torch_costly import Agent
from torch_networks import images, log_loss, vgg19_base

# For the paper's sizes and the default ones: the batch, the environments and the updates timed.
SIZES = {"paper": (4000, 1000, 1000), "default": (512, 256, 4000)}


def agent(targets: Targets) -> None:
    """gannet's time is what more updates add to a run of 2,000, which makes as many validation checks."""
    data = arrays("kdd")
    table = pd.DataFrame(data.features("train"))
    parts = [
        pd.get_dummies(column)
        if is_category
        else ((column - column.mean()) / max(column.std(), 1e-9)).to_frame()
        for (_, column), is_category in zip(table.items(), data.categorical, strict=True)
    ]
    x = torch.from_numpy(pd.concat(parts, axis=1).to_numpy(np.float32, copy=True)).contiguous()
    owners = torch.tensor([owner for owner, part in enumerate(parts) for _ in part.columns])
    for name, sizes in SIZES.items():
        batch, environments, updates = sizes
        theirs = time_agent(
            Agent(x, owners, torch.from_numpy(data.labels("train")), 0.001, environments), batch, updates
        )
        settings = {
            "preset": "paper",
            "lambda": 0.001,
            "pretraining": 0,
            "batch": batch,
            "environments": environments,
        }
        short, long = (
            min(data.measure("costly", updates=count, singly=0, **settings)["fit"] for _ in range(2))
            for count in (2000, 2000 + updates)
        )
        targets.faster(
            f"costly, {name} sizes: an update", (long - short) / updates, theirs / updates, 3, "ms"
        )


def time_agent(peer: Agent, batch: int, updates: int) -> float:
    def train(count: int) -> None:
        for update in range(count):
            progress = min(4 * update / count, 1)
            peer.play(1 - 0.9 * progress)
            peer.update(batch, 0.5 * (1 - progress))

    for _ in range(10):
        peer.play(1)
    train(10)
    return timed(lambda: train(updates))[0]


def prepared() -> Arrays:
    """KDD's distinct rows, standardised and cut to 99% of their variance, the same for both sides."""
    from sklearn.decomposition import PCA
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    whole = arrays("kdd")
    steps = make_pipeline(StandardScaler(), PCA(0.99))
    parts: list[Array] = []
    for part in ("train", "test"):
        x, first = np.unique(whole.features(part), axis=0, return_index=True)
        parts += [
            (steps.fit_transform if part == "train" else steps.transform)(np.log1p(x)),
            whole.labels(part)[first],
        ]
    return Arrays(WORK / "kdd-prepared").save(parts[0], parts[1], parts[2], parts[3])


def baseline(name: str, targets: Targets) -> None:
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.svm import SVC

    data = prepared()
    x, y, test = data.features("train"), data.labels("train"), data.features("test")
    peer = KNeighborsClassifier(3, n_jobs=THREADS) if name == "knn" else SVC(C=10, gamma=0.1)
    fit, _ = timed(lambda: peer.fit(x, y))
    predict, theirs = timed(lambda: peer.predict(test))
    ours = data.measure(name, preset="paper", preprocess="none")
    decided = data.output(np.float64).reshape(len(test), -1).argmax(1)
    targets.faster(
        f"{name}: fit {len(x)} and predict {len(test)}", ours["fit"] + ours["first"], fit + predict, 2
    )
    if name == "svm":
        targets.faster("svm: fit alone", ours["fit"], fit, 2)
    targets.at_least(f"{name}: agreement", float((decided == theirs).mean()), 0.999)


def vgg19(targets: Targets) -> None:
    """An epoch and a prediction on random images, narrow and at full width."""
    for width, rows in ((8, 1024), (64, 128)):
        shades, y = torch.rand(rows, 7500), torch.arange(rows) % 2
        data = Arrays(WORK / "images").save(shades.numpy(), y.numpy(), shades.numpy(), y.numpy())
        head = [nn.Flatten(), nn.Linear(8 * width, 256), nn.ReLU(), nn.Linear(256, 1)]
        base = vgg19_base(width)
        for layer in base:
            if isinstance(layer, nn.Conv2d):
                nn.init.kaiming_uniform_(layer.weight)
        model = nn.Sequential(base, *head).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        theirs = time_vgg19(model, images(shades), y)
        ours = data.measure("vgg19", preset="paper", width=width, epochs=1, singly=0)
        targets.faster(f"vgg19, width {width}: an epoch of {rows}", ours["fit"], theirs[0], 1)
        targets.faster(f"vgg19, width {width}: predict {rows}", ours["predict"], theirs[1], 1)


def time_vgg19(model: nn.Module, x: torch.Tensor, y: torch.Tensor) -> tuple[float, float]:
    optimizer = torch.optim.RMSprop(model.parameters(), 1e-4)

    def train(rows: int) -> None:
        for batch in torch.arange(rows).split(32):
            optimizer.zero_grad()
            log_loss(model(x[batch]), y[batch]).backward()
            optimizer.step()

    train(32)
    fit, _ = timed(lambda: train(len(y)))
    with torch.inference_mode():
        return fit, min(timed(lambda: [model(batch) for batch in x.split(64)])[0] for _ in range(2))


def main() -> None:
    torch.set_num_threads(THREADS)
    torch.set_flush_denormal(True)
    targets = Targets()
    for part in chosen(__doc__, ["costly", "knn", "svm", "vgg19"]):
        if part in ("knn", "svm"):
            baseline(part, targets)
        else:
            (agent if part == "costly" else vgg19)(targets)
    targets.finish()


if __name__ == "__main__":
    main()
