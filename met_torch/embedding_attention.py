"""The LSTM of Auersperger and Pecina, section 4, which attends over input embeddings."""

import torch
from torch import Tensor, nn

from met_torch.attention import blocking_bias, dot_attention
from met_torch.interface import Decoder, Encoder, State
from met_torch.ops.lstm import lstm_layer, skipping_ended_rows
from met_torch.ops.packing import Packing


def _open_forget_gates(lstm: nn.LSTM) -> None:
    """Raise their first bias, which lets the LSTM learn to count much sooner."""
    for name, weight in lstm.named_parameters():
        if name.startswith("bias_ih"):
            weight.detach().chunk(4)[1].add_(1)


class BidirectionalLstm(nn.LSTM):
    """One layer with torch's weights, which takes a mask where torch's takes the lengths."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__(inputs, width, batch_first=True, bidirectional=True)
        _open_forget_gates(self)

    def forward(self, x: Tensor, real: Tensor) -> tuple[Tensor, Tensor, Tensor]:  # type: ignore[override]
        """Return what `lstm_layer` does."""
        bias = self.bias_ih_l0 + self.bias_hh_l0  # type: ignore[operator]
        reverse_bias = self.bias_ih_l0_reverse + self.bias_hh_l0_reverse  # type: ignore[operator]
        forwards = self.weight_ih_l0, self.weight_hh_l0, bias
        backwards = self.weight_ih_l0_reverse, self.weight_hh_l0_reverse, reverse_bias
        return lstm_layer(x, real, [forwards, backwards])  # type: ignore[list-item]


class EmbeddingAttentionEncoder(Encoder):
    """Keys come from a bidirectional LSTM. Its noisy inputs are the values, unless ablated."""

    def __init__(
        self, vocabulary: int, embed_dim: int, width: int, noise: float, states_as_values: bool
    ) -> None:
        super().__init__()
        self.noise, self.states_as_values = float(noise), states_as_values
        self.value_dim = 2 * width if states_as_values else embed_dim
        self.embed = nn.Embedding(vocabulary, embed_dim)
        self.lstm = BidirectionalLstm(embed_dim, width)
        self.key = nn.Linear(2 * width, width, bias=False)

    def forward(self, source: Tensor, real: Tensor) -> State:
        embedded = self.embed(source)
        if self.training and self.noise > 0:
            embedded = embedded.add(torch.randn_like(embedded), alpha=self.noise)
        states, hidden, cell = self.lstm(embedded, real)
        return {
            "real": real,
            "keys": self.key(states).to(states.dtype),
            "values": states if self.states_as_values else embedded,
            "hidden": hidden.sum(1),
            "cell": cell.sum(1),
        }


class EmbeddingAttentionDecoder(Decoder):
    """The state only chooses where to look; the output is read from the attended values."""

    def __init__(self, vocabulary: int, embed_dim: int, width: int, value_dim: int, tied: bool):
        super().__init__()
        self.embed = nn.Embedding(vocabulary, embed_dim)
        self.lstm = nn.LSTM(embed_dim, width, batch_first=True)
        _open_forget_gates(self.lstm)
        self.output = None if tied else nn.Linear(value_dim, vocabulary)

    def start(self, memory: State) -> State:
        state = memory.copy()
        state["bias"] = blocking_bias(memory["real"][:, None], memory["keys"])
        return state

    def forward(
        self, previous: Tensor, state: State, real: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        packing, embedded = Packing(real), self.embed(previous)
        last = state["hidden"][None], state["cell"][None]
        if torch.jit.is_scripting():
            queries, last = self.lstm(embedded, last)
        else:
            queries, last = skipping_ended_rows(self.lstm, embedded, last, packing.real)
        state["hidden"], state["cell"] = last[0][0], last[1][0]
        weights = dot_attention(queries, state["keys"], state["bias"])
        attended = packing.pack(weights @ state["values"])
        logits = attended @ self.embed.weight.T if self.output is None else self.output(attended)
        return packing.unpack(logits), weights
