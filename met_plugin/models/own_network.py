"""`@met_plugin.network`: a user's changes to one of our networks. docs/plugins.md shows one."""

from collections.abc import Callable
from typing import Any, TypeVar

import torch

from data_prep.base.errors import InputError, choose
from data_prep.base.networks import LIKE, NETWORKS, Network
from data_prep.base.plugins import blaming, place_of
from met_plugin.refusals import refuse, refusing_bad_input
from met_torch import EncoderDecoder

Function = TypeVar("Function", bound=Callable[..., Any])


def network(name: str, *, like: str = "") -> Callable[[Function], Function]:
    """Register `function(encoder, decoder)` as a `--model`.

    It gets the modules of the built-in model `like`, and returns the two to train.
    """
    if not isinstance(name, str) or not like:
        raise InputError('give it a name and a model, as in network("mine", like="transformer")')
    choose("model", like, dict.fromkeys(LIKE))

    def register(function: Function) -> Function:
        NETWORKS.add(name, Network(like, function), function.__module__)
        return function

    return register


def with_own_network(
    name: str, like: str, ours: EncoderDecoder, sizes: tuple[int, int]
) -> EncoderDecoder:
    """Return what the plugin's network makes of ours. `sizes` are the two vocabularies'."""
    if name not in NETWORKS:
        refuse(f"no loaded plugin defines the network {name!r}; give --plugin, or set MET_PLUGINS")
    own = NETWORKS[name]
    if own.like.removesuffix("_copy") != like:
        refuse(f"the network {name!r} is like {own.like}, and --arch is of the model {like}")
    with refusing_bad_input(), blaming(*place_of(own.build)):
        parts = own.build(ours.encoder, ours.decoder)
        if not (isinstance(parts, tuple) and len(parts) == 2 and hasattr(parts[1], "start")):
            raise InputError(f"{name} must return an encoder and a decoder")
        changed = EncoderDecoder(*parts)
        with torch.no_grad(), torch.random.fork_rng([]):
            _check_decoding(changed.eval(), *sizes)
    return changed.train()


def _check_decoding(network: EncoderDecoder, source_size: int, target_size: int) -> None:
    """Refuse a network that would decode otherwise than it trains, which spoils every score."""
    source, previous = torch.randint(1, source_size, (2, 5)), torch.randint(1, 4, (2, 4))
    source[1, 3:] = network.pad
    whole = network(source, previous)
    if whole.shape != (2, 4, target_size):
        raise InputError(f"its logits must be (2, 4, {target_size}), not {tuple(whole.shape)}")

    def differs(logits: torch.Tensor) -> bool:
        return not (logits - whole[1]).norm() <= 1e-3 * whole[1].norm()

    if differs(network(source[1:, :3], previous[1:])[0]):
        raise InputError("its logits depend on the source's padding, or on the batch's other rows")
    state = network.decoder.start(network.encoder(source, source != network.pad))
    state = {name: part[1:] for name, part in state.items()}
    steps = [network.decoder(token, state)[0] for token in previous[1:].split(1, 1)]
    if differs(torch.cat(steps, 1)[0]):
        raise InputError(
            "its decoder gives other logits token by token than for a whole target; it must not "
            "see later tokens, and must keep the earlier ones in `state`"
        )
