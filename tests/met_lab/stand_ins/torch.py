"""torch, on a machine whose cards $CARDS gives as JSON: by selector, free GiB or an error."""

import json
import os
from types import SimpleNamespace

__version__ = "9.9"
_CARDS = json.loads(os.environ["CARDS"])
_CHOSEN = os.environ.get("CUDA_VISIBLE_DEVICES")
_BUILT = "CPU_BUILD" not in os.environ


class _Tensor:
    def __matmul__(self, other):
        card = _CARDS.get(_CHOSEN, "No CUDA GPUs are available")
        if isinstance(card, str):
            raise RuntimeError(card)
        return SimpleNamespace(sum=lambda: SimpleNamespace(item=float))


def ones(*shape, device):
    return _Tensor()


backends = SimpleNamespace(cuda=SimpleNamespace(is_built=lambda: _BUILT))
cuda = SimpleNamespace(
    device_count=lambda: len(_CARDS) * _BUILT,
    get_device_name=lambda: f"Card {_CHOSEN}",
    mem_get_info=lambda: (_CARDS[_CHOSEN] * 2**30, 80 * 2**30),
)
