"""gannet's networks, written in PyTorch."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


class Recurrent(nn.Module):
    """Reads a row's features one a step, and gives each direction's last state."""

    def __init__(self, units: int, bidirectional: bool) -> None:
        super().__init__()
        self.lstm = nn.LSTM(1, units, batch_first=True, bidirectional=bidirectional)

    def forward(self, x: Tensor) -> Tensor:
        _, (states, _) = self.lstm(x.unsqueeze(2))
        return torch.cat(tuple(states), dim=1)


def network(name: str, inputs: int, sizes: Sequence[int], outputs: int) -> nn.Sequential:
    """`sizes` are the hidden layers of an mlp, the filters of a cnn or the units of an LSTM."""
    layers: list[nn.Module] = []
    if name == "mlp":
        for size in sizes:
            layers += [nn.Linear(inputs, size), nn.ReLU()]
            inputs = size
    elif name == "cnn":
        layers = [nn.Unflatten(1, (1, inputs)), nn.Conv1d(1, sizes[0], 3), nn.Tanh(), nn.Flatten()]
        inputs = sizes[0] * (inputs - 2)
    else:
        layers = [Recurrent(sizes[0], name == "bilstm")]
        inputs = sizes[0] * (2 if name == "bilstm" else 1)
    return nn.Sequential(*layers, nn.Linear(inputs, outputs))


def log_loss(outputs: Tensor, labels: Tensor) -> Tensor:
    if outputs.shape[1] == 1:
        return nn.functional.binary_cross_entropy_with_logits(outputs[:, 0], labels.float())
    return nn.functional.cross_entropy(outputs, labels)


def vgg19_base(width: int) -> nn.Sequential:
    """The `features` of timm's and torchvision's VGG-19, whose first block has `width` filters."""
    layers: list[nn.Module] = []
    channels = 3
    for count, multiple in ((2, 1), (2, 2), (4, 4), (4, 8), (4, 8)):
        for _ in range(count):
            layers += [nn.Conv2d(channels, width * multiple, 3, padding=1), nn.ReLU(inplace=True)]
            channels = width * multiple
        layers.append(nn.MaxPool2d(2))
    return nn.Sequential(*layers)


def images(shades: Tensor) -> Tensor:
    """Rows of 7,500 values from 0 to 1, as ImageNet's networks take them."""
    pixels = shades.view(-1, 50, 50, 3) - torch.tensor([0.485, 0.456, 0.406])
    return (pixels / torch.tensor([0.229, 0.224, 0.225])).permute(0, 3, 1, 2)
