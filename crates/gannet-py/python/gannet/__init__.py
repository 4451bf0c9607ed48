"""Finds malicious URLs and network attacks, and learns from your own data.

>>> import gannet
>>> gannet.scan(["https://en.wikipedia.org/wiki/Gannet", "not a URL"])["verdict"].tolist()
['benign', 'invalid']
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._detector import Detector as Detector
from ._detector import scan as scan
from ._detector import score as score
from ._detector import train as train
from ._flows import flows as flows
from ._native import VERSION

if TYPE_CHECKING:
    from .estimators import *  # noqa: F403
    from .samplers import *  # noqa: F403

__version__ = VERSION


def _late() -> dict[str, Any]:
    """The names that need scikit-learn, which takes a second to import."""
    modules = [import_module(f".{name}", __name__) for name in ("estimators", "samplers")]
    return {name: getattr(module, name) for module in modules for name in module.__all__}


def __getattr__(name: str) -> Any:
    if name[:1].isupper() and name in _late():
        return _late()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*globals(), *_late()]
