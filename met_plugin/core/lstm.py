"""The attentional LSTM with input feeding of Jiang et al., Appendix B.3."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor, nn

from met_plugin.core.attention import blocking_bias, dot_attention
from met_plugin.core.interface import Decoder, Encoder, State, Tokens
from met_plugin.core.packing import TimeMajor, length_mask, padded
from met_plugin.core.randomness import dropout
from met_plugin.core.shared_weight import Product, repeated_product


def _lstm_weight(width: int, *shape: int) -> nn.Parameter:
    """Initialized as torch.nn.LSTM does."""
    return nn.Parameter(torch.empty(4 * width, *shape).uniform_(-(width**-0.5), width**-0.5))


def lstm_cell(gates: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    """The next hidden and cell states (B, D) from the gates (B, 4D) and the last cell state."""
    write, keep, new, show = gates.chunk(4, 1)
    cell = torch.addcmul(keep.sigmoid() * cell, write.sigmoid(), new.contiguous().tanh())
    return show.sigmoid() * cell.tanh(), cell


class _EncoderLayer(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.from_input = _lstm_weight(width, inputs)
        self.from_hidden = _lstm_weight(width, width)
        self.bias = _lstm_weight(width)

    def forward(self, x: Tensor, rows_per_step: list[int]) -> tuple[Tensor, Tensor, Tensor]:
        """Outputs (N, D) and last hidden and cell states (B, D), for time-major x (N, I)."""
        first, *later = nn.functional.linear(x, self.from_input, self.bias).split(rows_per_step)
        recur = repeated_product(self.from_hidden)
        zeros = first.new_zeros(len(first), self.from_hidden.size(1))
        # A batch of one-step rows must still reach every weight, or data parallelism stalls.
        states = [lstm_cell(first if later else first + recur(zeros), zeros)]
        for gates in later:
            hidden, cell = (state[: len(gates)] for state in states[-1])
            states.append(lstm_cell(gates + recur(hidden), cell))
        ended = list(zip(states, [*rows_per_step[1:], 0], strict=True))[::-1]
        hidden, cell = (torch.cat([state[at][going:] for state, going in ended]) for at in (0, 1))
        return torch.cat([state[0] for state in states]), hidden, cell


class LstmEncoder(Encoder):
    def __init__(self, vocabulary: int, layers: int, embed_dim: int, width: int, rate: float):
        super().__init__(rate)
        self.embed = nn.Embedding(vocabulary, embed_dim)
        self.layers = nn.ModuleList(
            _EncoderLayer(width if number else embed_dim, width) for number in range(layers)
        )
        self.key = nn.Linear(width, width, bias=False)

    def forward(self, source: Tokens) -> State:
        order = TimeMajor(source.lengths)
        real = length_mask(source.lengths)
        memory = {"real": real}
        x = self.embed(order.by_step(source.ids))
        for number, layer in enumerate(self.layers):
            x, hidden, cell = layer(
                dropout(x, self.rate, order.owners), order.rows_per_step.tolist()
            )
            memory[f"hidden{number}"] = hidden[order.rank_of_row]
            memory[f"cell{number}"] = cell[order.rank_of_row]
        x = order.by_row(x)
        return memory | {"keys": padded(self.key(x), real), "values": padded(x, real)}


class LstmDecoder(Decoder):
    """feed_t = W [embedding_t; feed_t-1; state_t; context_t], and logits_t = W_o feed_t."""

    def __init__(self, vocabulary: int, layers: int, embed_dim: int, width: int, rate: float):
        super().__init__(rate)
        self.embed = nn.Embedding(vocabulary, embed_dim)
        self.gates_from_embedding = _lstm_weight(width, embed_dim)
        # Each layer reads [the layer below, or the feed; its own last state].
        self.gates = nn.ParameterList(_lstm_weight(width, 2 * width) for _ in range(layers))
        self.biases = nn.ParameterList(_lstm_weight(width) for _ in range(layers))
        # One linear layer, in two parts: the embeddings' part is done for all steps at once.
        combine = nn.Linear(embed_dim + 3 * width, width)
        self.feed_from_embedding = nn.Parameter(combine.weight[:, :embed_dim].detach().clone())
        self.feed_from_rest = nn.Parameter(combine.weight[:, embed_dim:].detach().clone())
        self.feed_bias = combine.bias
        self.output = nn.Linear(width, vocabulary)

    def _from_embeddings(self, embedded: Tensor) -> tuple[Tensor, Tensor]:
        return (
            nn.functional.linear(embedded, self.gates_from_embedding, self.biases[0]),
            nn.functional.linear(embedded, self.feed_from_embedding, self.feed_bias),
        )

    def _recurrent_weights(self) -> list[Tensor]:
        return [*self.gates, self.feed_from_rest]

    def _advance(
        self, gates: Tensor, feed: Tensor, state: State, products: Sequence[Product], rows: Tensor
    ) -> Tensor:
        """One step, given the embedding's parts of the gates and the feed. Returns (B, S)."""
        x = state["feed"]
        for number, product in enumerate(products[:-1]):
            hidden, cell = f"hidden{number}", f"cell{number}"
            if number:
                x, gates = dropout(x, self.rate, rows), self.biases[number]
            gates = gates + product(torch.cat([x, state[hidden]], 1))
            x, state[cell] = lstm_cell(gates, state[cell])
            state[hidden] = x
        weights = dot_attention(x[:, None], state["keys"], state["bias"])
        context = (weights @ state["values"]).squeeze(1)
        feed = feed + products[-1](torch.cat([state["feed"], x, context], 1))
        state["feed"] = dropout(feed, self.rate, rows)
        return weights.squeeze(1)

    def forward(self, previous: Tokens, memory: State) -> Tensor:
        order = TimeMajor(previous.lengths)
        state = self.start(
            {name: part.index_select(0, order.rows) for name, part in memory.items()}
        )
        embedded = dropout(self.embed(order.by_step(previous.ids)), self.rate, order.owners)
        parts = (
            part.split(order.rows_per_step.tolist()) for part in self._from_embeddings(embedded)
        )
        products, feeds = list(map(repeated_product, self._recurrent_weights())), []
        for gates, feed in zip(*parts, strict=True):
            if len(gates) < len(state["feed"]):
                state = {name: part[: len(gates)] for name, part in state.items()}
            self._advance(gates, feed, state, products, order.rows[: len(gates)])
            feeds.append(state["feed"])
        return self.output(order.by_row(torch.cat(feeds)))

    def start(self, memory: State) -> State:
        bias = blocking_bias(memory["real"][:, None], memory["keys"])
        return memory | {"bias": bias, "feed": torch.zeros_like(memory["hidden0"])}

    def step(self, tokens: Tensor, state: State) -> tuple[Tensor, Tensor]:
        rows = torch.arange(len(tokens), device=tokens.device)
        gates, feed = self._from_embeddings(self.embed(tokens))
        products = [partial(nn.functional.linear, weight=w) for w in self._recurrent_weights()]
        weights = self._advance(gates, feed, state, products, rows)
        return self.output(state["feed"]), weights
