"""The attentional LSTM with input feeding of Jiang et al., Appendix B.3."""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from met_torch.attention import blocking_bias
from met_torch.interface import Decoder, Encoder, State
from met_torch.ops.dropout import Dropout
from met_torch.ops.input_feeding import Feed, Layer, input_feeding
from met_torch.ops.lstm import Direction, lstm_layer
from met_torch.ops.packing import Packing, TimeMajor


def _lstm_weight(width: int, *shape: int) -> nn.Parameter:
    """Return a weight of the four gates, initialized as torch.nn.LSTM does."""
    return nn.Parameter(torch.empty(4 * width, *shape).uniform_(-(width**-0.5), width**-0.5))


class EncoderLayer(nn.Module):
    def __init__(self, inputs: int, width: int, bidirectional: bool = False) -> None:
        """Make the weights. With two directions, each has half the width."""
        super().__init__()
        if bidirectional:
            width //= 2
        self.from_input = _lstm_weight(width, inputs)
        self.from_hidden = _lstm_weight(width, width)
        self.bias = _lstm_weight(width)
        self.backwards = EncoderLayer(inputs, width) if bidirectional else None

    def forward(self, x: Tensor, real: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the outputs (B, S, D) and the last hidden and cell states (B, D)."""
        directions: list[Direction] = [(self.from_input, self.from_hidden, self.bias)]
        if self.backwards is not None:
            other = self.backwards
            directions.append((other.from_input, other.from_hidden, other.bias))
        outputs, hidden, cell = lstm_layer(x, real, directions)
        return outputs, hidden.flatten(1), cell.flatten(1)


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
        self.dropout = Dropout(rate)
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
        memory["keys"], memory["values"] = self.key(x).to(x.dtype), x
        return memory


class LstmDecoder(Decoder):
    """feed_t = W [embedding_t; feed_t-1; state_t; context_t], and logits_t = W_o feed_t."""

    def __init__(self, vocabulary: int, layers: int, embed_dim: int, width: int, rate: float):
        super().__init__()
        self.dropout = Dropout(rate)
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

    def forward(
        self, previous: Tensor, state: State, real: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        packing = Packing(real)
        order = TimeMajor(packing, previous)
        rows = {name: order.sorted(part) for name, part in state.items()}
        embedded = self.dropout(self.embed(order.by_step(packing.pack(previous))))

        layers: list[Layer] = []
        for number, (weight, bias) in enumerate(zip(self.gates, self.biases)):  # noqa: B905
            if number == 0:
                terms = linear(embedded, self.gates_from_embedding, bias)
            else:
                terms = bias.expand(len(embedded), -1)
            layers.append(Layer(terms, weight, rows[f"hidden{number}"], rows[f"cell{number}"]))
        feed_terms = linear(embedded, self.feed_from_embedding, self.feed_bias)
        feed = Feed(feed_terms, self.feed_from_rest, rows["feed"])
        masks: list[Tensor] = []
        if self.dropout.training and self.dropout.p > 0:
            ones = embedded.new_ones(feed_terms.shape)
            masks = [self.dropout(ones) for _ in layers]

        feeds, weights, hidden, cell = input_feeding(
            layers,
            feed,
            rows["keys"],
            rows["values"],
            rows["bias"],
            masks,
            order.rows_per_step,
            whole=real is not None,
        )
        if real is None:
            state["feed"] = feeds[-len(previous) :]
            for number in range(len(layers)):
                state[f"hidden{number}"], state[f"cell{number}"] = hidden[number], cell[number]
        logits = self.output(order.by_row(feeds))
        return packing.unpack(logits), packing.unpack(order.by_row(weights))
