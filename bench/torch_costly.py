"""The costly-feature agent in PyTorch, with every step batched: environments, replay and Retrace."""

import copy

import torch
from torch import Tensor, nn


class Agent:
    """Episodes lie end to end in one ring, each step with the mask that it started from."""

    def __init__(self, x: Tensor, owners: Tensor, y: Tensor, price: float, environments: int) -> None:
        self.x, self.owners, self.y, self.price = x, owners, y, price
        self.classes, self.groups = int(y.max()) + 1, int(owners.max()) + 1
        layers: list[nn.Module] = []
        for inputs in (x.shape[1] + self.groups, 128, 128):
            layers += [nn.Linear(inputs, 128), nn.ReLU(inplace=True)]
        self.online = nn.Sequential(*layers, nn.Linear(128, 1 + self.classes + self.groups))
        self.target = copy.deepcopy(self.online)
        self.optimizer = torch.optim.Adam(self.online.parameters(), 5e-4, fused=True)
        longest, self.capacity, self.stored = self.groups + 1, 40_000, 0
        # For each episode: its row and length, its actions and their chances, and when each group came.
        self.playing = self.episodes(environments, longest)
        self.replay = self.episodes(self.capacity, longest)

    def episodes(self, count: int, longest: int) -> list[Tensor]:
        return [
            torch.randint(len(self.y), (count,)),
            torch.zeros(count, dtype=torch.long),
            torch.zeros(count, longest, dtype=torch.long),
            torch.ones(count, longest),
            torch.full((count, self.groups), longest, dtype=torch.int16),
        ]

    def state(self, rows: Tensor, mask: Tensor) -> Tensor:
        shown = mask.float()
        return torch.cat([self.x[rows] * shown[:, self.owners], shown], 1)

    def values(self, network: nn.Module, state: Tensor) -> Tensor:
        outputs: Tensor = network(state)
        return outputs[:, :1] + outputs[:, 1:] - outputs[:, 1:].mean(1, keepdim=True)

    def barred(self, mask: Tensor) -> Tensor:
        return nn.functional.pad(mask, (self.classes, 0))

    @torch.no_grad()
    def play(self, epsilon: float) -> None:
        rows, lengths, actions, chances, bought_at = self.playing
        mask, everyone = bought_at < lengths[:, None], torch.arange(len(rows))
        barred = self.barred(mask)
        best = self.values(self.online, self.state(rows, mask)).masked_fill_(barred, -1e9).argmax(1)
        random = torch.rand(barred.shape).masked_fill_(barred, -1).argmax(1)
        action = torch.where(torch.rand(len(rows)) < epsilon, random, best)
        actions[everyone, lengths] = action
        chances[everyone, lengths] = epsilon / (~barred).sum(1) + (1 - epsilon) * (action == best)
        buys = action >= self.classes
        bought_at[everyone[buys], action[buys] - self.classes] = lengths[buys].short()
        lengths += 1
        ended = everyone[~buys]
        places = (self.stored + torch.arange(len(ended))) % self.capacity
        self.stored += len(ended)
        for own, kept, fresh in zip(
            self.playing, self.replay, self.episodes(len(ended), self.groups + 1), strict=True
        ):
            kept[places] = own[ended]
            own[ended] = fresh

    def update(self, batch: int, epsilon: float) -> None:
        rows, lengths, actions, chances, bought_at = self.replay
        drawn = torch.randint(min(self.stored, self.capacity), (batch,))
        drawn = drawn[lengths[drawn].cumsum(0) <= batch]
        own_lengths = lengths[drawn]
        episode = drawn.repeat_interleave(own_lengths)
        step = torch.arange(len(episode)) - (own_lengths.cumsum(0) - own_lengths).repeat_interleave(
            own_lengths
        )
        mask, action, row = bought_at[episode] < step[:, None], actions[episode, step], rows[episode]
        state, barred = self.state(row, mask), self.barred(mask)
        values = self.values(self.online, state)
        with torch.no_grad():
            frozen = self.values(self.target, state)
            best, choices = values.masked_fill(barred, -1e9).argmax(1), (~barred).sum(1)
            expected = (1 - epsilon) * frozen.gather(1, best[:, None])[:, 0]
            expected += epsilon * frozen.masked_fill(barred, 0).sum(1) / choices
            taken = frozen.gather(1, action[:, None])[:, 0]
            trace = ((epsilon / choices + (1 - epsilon) * (action == best)) / chances[episode, step]).clamp(
                max=1
            )
            targets = torch.where(action >= self.classes, -self.price, -(action != self.y[row]).float())
            steps_left = lengths[episode] - 1 - step
            for left in range(1, int(own_lengths.max())):
                now = (steps_left == left).nonzero()[:, 0]
                future = expected[now + 1] + trace[now + 1] * (targets[now + 1] - taken[now + 1])
                targets[now] = (targets[now] + future).clamp(max=0)
        self.optimizer.zero_grad()
        nn.functional.mse_loss(values.gather(1, action[:, None])[:, 0], targets).backward()
        nn.utils.clip_grad_norm_(self.online.parameters(), 1.0, foreach=True)
        self.optimizer.step()
        with torch.no_grad():
            torch._foreach_lerp_(list(self.target.parameters()), list(self.online.parameters()), 0.01)
