"""The attentional LSTM with input feeding of Jiang et al., Appendix B.3."""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from met_torch.attention import blocking_bias, dot_attention
from met_torch.interface import Decoder, Encoder, State


def _lstm_weight(width: int, *shape: int) -> nn.Parameter:
    """Initialized as torch.nn.LSTM does."""
    return nn.Parameter(torch.empty(4 * width, *shape).uniform_(-(width**-0.5), width**-0.5))


def lstm_cell(gates: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    """The next hidden and cell states (B, D) from the gates (B, 4D) and the last cell state."""
    write, keep, new, show = gates.chunk(4, 1)
    cell = torch.addcmul(keep.sigmoid() * cell, write.sigmoid(), new.contiguous().tanh())
    return show.sigmoid() * cell.tanh(), cell


def _reversed(x: Tensor, real: Tensor) -> Tensor:
    """x (B, S, D) with each row's real tokens in reverse."""
    place = (real.sum(1, keepdim=True) - real.cumsum(1))[:, :, None]
    return x.gather(1, place.expand_as(x))


class EncoderLayer(nn.Module):
    def __init__(self, inputs: int, width: int, bidirectional: bool = False) -> None:
        """With two directions, each has half the width."""
        super().__init__()
        if bidirectional:
            width //= 2
        self.from_input = _lstm_weight(width, inputs)
        self.from_hidden = _lstm_weight(width, width)
        self.bias = _lstm_weight(width)
        self.backwards = EncoderLayer(inputs, width) if bidirectional else None

    def forward(self, x: Tensor, real: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Outputs (B, S, D), and the last hidden and cell states (B, D), for x (B, S, I)."""
        hidden = cell = x.new_zeros(len(x), self.from_hidden.size(1))
        hiddens, cells = [], []
        for gates in linear(x, self.from_input, self.bias).unbind(1):
            hidden, cell = lstm_cell(gates + linear(hidden, self.from_hidden), cell)
            hiddens.append(hidden)
            cells.append(cell)
        rows, last = torch.arange(len(x), device=x.device), real.sum(1) - 1
        outputs = torch.stack(hiddens, 1)
        hidden, cell = outputs[rows, last], torch.stack(cells, 1)[rows, last]
        if self.backwards is not None:
            more_outputs, more_hidden, more_cell = self.backwards(_reversed(x, real), real)
            outputs = torch.cat([outputs, _reversed(more_outputs, real)], 2)
            hidden, cell = torch.cat([hidden, more_hidden], 1), torch.cat([cell, more_cell], 1)
        return outputs, hidden, cell


class LstmEncoder(Encoder):
    def __init__(
        self,
        vocabulary: int,
        layers: int,
        embed_dim: int,
        width: int,
        rate: float,
        bidirectional: bool = False,
    ) -> None:
        super().__init__()
        self.dropout = nn.Dropout(rate)
        self.embed = nn.Embedding(vocabulary, embed_dim)
        self.layers = nn.ModuleList(
            EncoderLayer(width if number else embed_dim, width, bidirectional)
            for number in range(layers)
        )
        self.key = nn.Linear(width, width, bias=False)

    def forward(self, source: Tensor, real: Tensor) -> State:
        x, memory = self.embed(source), {"real": real}
        for number, layer in enumerate(self.layers):
            x, memory[f"hidden{number}"], memory[f"cell{number}"] = layer(self.dropout(x), real)
        memory["keys"], memory["values"] = self.key(x), x
        return memory


class LstmDecoder(Decoder):
    """feed_t = W [embedding_t; feed_t-1; state_t; context_t], and logits_t = W_o feed_t."""

    def __init__(self, vocabulary: int, layers: int, embed_dim: int, width: int, rate: float):
        super().__init__()
        self.dropout = nn.Dropout(rate)
        self.embed = nn.Embedding(vocabulary, embed_dim)
        # The embeddings' columns of a matrix stand apart, so that all steps can do them at once.
        self.gates_from_embedding = _lstm_weight(width, embed_dim)
        # Each layer reads [the layer below, or the feed; its own last state].
        self.gates = nn.ParameterList(_lstm_weight(width, 2 * width) for _ in range(layers))
        self.biases = nn.ParameterList(_lstm_weight(width) for _ in range(layers))
        combine = nn.Linear(embed_dim + 3 * width, width)
        self.feed_from_embedding = nn.Parameter(combine.weight[:, :embed_dim].detach().clone())
        self.feed_from_rest = nn.Parameter(combine.weight[:, embed_dim:].detach().clone())
        self.feed_bias = combine.bias
        self.output = nn.Linear(width, vocabulary)

    def start(self, memory: State) -> State:
        state = memory.copy()
        state["bias"] = blocking_bias(memory["real"][:, None], memory["keys"])
        state["feed"] = torch.zeros_like(memory["hidden0"])
        return state

    def _step(self, embedded: Tensor, state: State) -> Tensor:
        """Moves the state past one embedding (B, E), and returns the attention (B, 1, S)."""
        x = state["feed"]
        for number, (weight, bias) in enumerate(zip(self.gates, self.biases)):  # noqa: B905
            hidden, cell = f"hidden{number}", f"cell{number}"
            below = self.dropout(x) if number > 0 else x
            gates = linear(torch.cat([below, state[hidden]], 1), weight, bias)
            if number == 0:
                gates = gates + linear(embedded, self.gates_from_embedding)
            state[hidden], state[cell] = lstm_cell(gates, state[cell])
            x = state[hidden]
        weights = dot_attention(x[:, None], state["keys"], state["bias"])
        context = (weights @ state["values"]).squeeze(1)
        feed = linear(torch.cat([state["feed"], x, context], 1), self.feed_from_rest)
        feed = feed + linear(embedded, self.feed_from_embedding, self.feed_bias)
        state["feed"] = self.dropout(feed)
        return weights

    def forward(self, previous: Tensor, state: State) -> tuple[Tensor, Tensor]:
        feeds, weights = [], []
        for embedded in self.dropout(self.embed(previous)).unbind(1):
            weights.append(self._step(embedded, state))
            feeds.append(state["feed"])
        return self.output(torch.stack(feeds, 1)), torch.cat(weights, 1)
