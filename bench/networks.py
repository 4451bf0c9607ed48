"""The networks and DDQN beside PyTorch, at the phishing paper's sizes."""

import copy

from common import THREADS, Arrays, Targets, arrays, chosen, timed

import torch
from torch import Tensor, nn

from torch_networks import log_loss, network

# Sizes, batch, rate, training rows, epochs timed, and the target.
PAPER = {
    "mlp": ([256, 256], 512, 1e-4, None, 8, 2.0),
    "cnn": ([128], 256, 1e-4, None, 1, 1.5),
    "lstm": ([128], 128, 5e-4, 6400, 1, 1.5),
    "bilstm": ([128], 128, 5e-4, 6400, 1, 1.5),
}
UPDATES = 4000


def tensors(data: Arrays) -> tuple[Tensor, Tensor]:
    x = torch.from_numpy(data.features("train"))
    low, high = x.min(0).values, x.max(0).values
    return (x - low) / (high - low).clamp(min=1e-9), torch.from_numpy(data.labels("train"))


def epochs(name: str, targets: Targets) -> None:
    sizes, batch, rate, rows, count, target = PAPER[name]
    data = arrays("vrbancic", rows)
    x, y = tensors(data)
    model = network(name, x.shape[1], sizes, 1)
    optimizer = torch.optim.Adam(model.parameters(), rate, fused=True)

    def train(batches: list[Tensor]) -> None:
        for rows in batches:
            optimizer.zero_grad()
            log_loss(model(x[rows]), y[rows]).backward()
            optimizer.step()

    shuffled = [rows for _ in range(count) for rows in torch.randperm(len(y)).split(batch)]
    train(shuffled[:5])
    theirs, _ = timed(lambda: train(shuffled))
    ours = data.measure(name, preset="paper", epochs=count)["fit"]
    targets.faster(f"{name}: an epoch of {len(y)} rows", ours / count, theirs / count, target)


def ddqn(targets: Targets) -> None:
    """PyTorch is timed on updates alone; gannet's time also covers playing and preparing the data."""
    data = arrays("vrbancic")
    x, y = tensors(data)
    online = network("mlp", x.shape[1], [256, 256], 2)
    frozen, optimizer = copy.deepcopy(online), torch.optim.Adam(online.parameters(), 2.5e-4, fused=True)
    actions = torch.randint(2, y.shape)
    rewards = torch.where(y == 1, 1.0, 0.529) * torch.where(actions == y, 1.0, -1.0)
    goes_on = ((y == 0) | (actions == y)).float()

    def train(updates: int) -> None:
        for update in range(updates):
            if update % 800 == 0:
                frozen.load_state_dict(online.state_dict())
            rows = torch.randint(len(y) - 1, (128,))
            with torch.no_grad():
                after = x[rows + 1]
                future = frozen(after).gather(1, online(after).argmax(1, keepdim=True))[:, 0]
            values = online(x[rows]).gather(1, actions[rows, None])[:, 0]
            optimizer.zero_grad()
            nn.functional.mse_loss(values, rewards[rows] + 0.1 * goes_on[rows] * future).backward()
            nn.utils.clip_grad_norm_(online.parameters(), 1.0, foreach=True)
            optimizer.step()

    train(50)
    theirs, _ = timed(lambda: train(UPDATES))
    ours = data.measure("ddqn", preset="paper", updates=UPDATES, validation=0)["fit"]
    targets.faster("ddqn: one update", ours / UPDATES, theirs / UPDATES, 3, "ms")


def main() -> None:
    torch.set_num_threads(THREADS)
    torch.set_flush_denormal(True)
    targets = Targets()
    for part in chosen(__doc__, ["ddqn", *PAPER]):
        if part == "ddqn":
            ddqn(targets)
        else:
            epochs(part, targets)
    targets.finish()


if __name__ == "__main__":
    main()
