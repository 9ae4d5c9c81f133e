"""The LSTM of Auersperger and Pecina, section 4, which attends over input embeddings."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from met_plugin.core.attention import blocking_bias, dot_attention
from met_plugin.core.interface import Decoder, Encoder, State, Tokens
from met_plugin.core.packing import TimeMajor, length_mask, padded, unpadded
from met_plugin.core.randomness import add_noise

# On a CPU the decoder drops finished rows after this many steps; fewer would cost more in calls.
_STEPS_PER_CALL = 10


def _lstm(inputs: int, width: int, bidirectional: bool = False) -> nn.LSTM:
    """With its forget gates open at first, which lets it learn to count much sooner."""
    lstm = nn.LSTM(inputs, width, batch_first=True, bidirectional=bidirectional)
    for name, weight in lstm.named_parameters():
        if name.startswith("bias_ih"):
            weight.detach()[width : 2 * width] += 1
    return lstm


class EmbeddingAttentionEncoder(Encoder):
    """Keys come from a bidirectional LSTM. Its noisy inputs are the values, unless ablated."""

    def __init__(
        self, vocabulary: int, embed_dim: int, width: int, noise: float, states_as_values: bool
    ) -> None:
        super().__init__(noise)
        self.states_as_values = states_as_values
        self.value_dim = 2 * width if states_as_values else embed_dim
        self.embed = nn.Embedding(vocabulary, embed_dim)
        self.lstm = _lstm(embed_dim, width, bidirectional=True)
        self.key = nn.Linear(2 * width, width, bias=False)

    def forward(self, source: Tokens) -> State:
        order, real = TimeMajor(source.lengths), length_mask(source.lengths)
        embedded = add_noise(self.embed(order.by_step(source.ids)), self.rate, order.owners)
        states, (hidden, cell) = self.lstm(PackedSequence(embedded, order.rows_per_step))
        values = states.data if self.states_as_values else embedded
        return {
            "real": real,
            "keys": padded(order.by_row(self.key(states.data)), real),
            "values": padded(order.by_row(values), real),
            "hidden": hidden.sum(0).index_select(0, order.rank_of_row),
            "cell": cell.sum(0).index_select(0, order.rank_of_row),
        }


class EmbeddingAttentionDecoder(Decoder):
    """The state only chooses where to look; the output is read from the attended values."""

    def __init__(self, vocabulary: int, embed_dim: int, width: int, value_dim: int, tied: bool):
        super().__init__()
        self.embed = nn.Embedding(vocabulary, embed_dim)
        self.lstm = _lstm(embed_dim, width)
        self.output = None if tied else nn.Linear(value_dim, vocabulary)

    def _attend(self, embedded: Tensor, state: State) -> tuple[Tensor, Tensor]:
        """Attended values (B, T, E) and weights (B, T, S) after inputs (B, T, E)."""
        queries, (hidden, cell) = self.lstm(embedded, (state["hidden"][None], state["cell"][None]))
        state["hidden"], state["cell"] = hidden[0], cell[0]
        weights = dot_attention(queries, state["keys"], state["bias"])
        return weights @ state["values"], weights

    def _logits(self, attended: Tensor) -> Tensor:
        return attended @ self.embed.weight.T if self.output is None else self.output(attended)

    def forward(self, previous: Tokens, memory: State) -> Tensor:
        real = length_mask(previous.lengths)
        rows = previous.lengths.argsort(descending=True)
        state = self.start({name: part.index_select(0, rows) for name, part in memory.items()})
        steps = real.size(1) if real.is_cuda else _STEPS_PER_CALL
        ids = padded(previous.ids, real)[rows]
        places = padded(torch.arange(len(previous.ids), device=rows.device), real)[rows]
        attended, order = [], []
        for start in range(0, real.size(1), steps):
            going = int((previous.lengths > start).sum())
            span = slice(going), slice(start, start + steps)
            state = {name: part[:going] for name, part in state.items()}
            values, _ = self._attend(self.embed(ids[span]), state)
            attended.append(unpadded(values, real[rows][span]))
            order.append(places[span][real[rows][span]])
        return self._logits(torch.cat(attended).index_select(0, torch.cat(order).argsort()))

    def start(self, memory: State) -> State:
        return memory | {"bias": blocking_bias(memory["real"][:, None], memory["keys"])}

    def step(self, tokens: Tensor, state: State) -> tuple[Tensor, Tensor]:
        attended, weights = self._attend(self.embed(tokens)[:, None], state)
        return self._logits(attended.squeeze(1)), weights.squeeze(1)
