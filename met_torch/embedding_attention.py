"""The LSTM of Auersperger and Pecina, section 4, which attends over input embeddings."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from met_torch.attention import blocking_bias, dot_attention
from met_torch.interface import Decoder, Encoder, State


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
        super().__init__()
        self.noise, self.states_as_values = float(noise), states_as_values
        self.value_dim = 2 * width if states_as_values else embed_dim
        self.embed = nn.Embedding(vocabulary, embed_dim)
        self.lstm = _lstm(embed_dim, width, bidirectional=True)
        self.key = nn.Linear(2 * width, width, bias=False)

    def forward(self, source: Tensor, real: Tensor) -> State:
        embedded = self.embed(source)
        if self.training:
            embedded = embedded + self.noise * torch.randn_like(embedded)
        inputs = pack_padded_sequence(embedded, real.sum(1).cpu(), True, enforce_sorted=False)
        outputs, (hidden, cell) = self.lstm(inputs)
        states, _ = pad_packed_sequence(outputs, True, total_length=source.size(1))
        return {
            "real": real,
            "keys": self.key(states),
            "values": states if self.states_as_values else embedded,
            "hidden": hidden.sum(0),
            "cell": cell.sum(0),
        }


class EmbeddingAttentionDecoder(Decoder):
    """The state only chooses where to look; the output is read from the attended values."""

    def __init__(self, vocabulary: int, embed_dim: int, width: int, value_dim: int, tied: bool):
        super().__init__()
        self.embed = nn.Embedding(vocabulary, embed_dim)
        self.lstm = _lstm(embed_dim, width)
        self.output = None if tied else nn.Linear(value_dim, vocabulary)

    def start(self, memory: State) -> State:
        state = memory.copy()
        state["bias"] = blocking_bias(memory["real"][:, None], memory["keys"])
        return state

    def attend(self, previous: Tensor, state: State) -> tuple[Tensor, Tensor]:
        """Attended values (B, T, E) and weights (B, T, S) after the tokens (B, T)."""
        last = state["hidden"][None], state["cell"][None]
        queries, (hidden, cell) = self.lstm(self.embed(previous), last)
        state["hidden"], state["cell"] = hidden[0], cell[0]
        weights = dot_attention(queries, state["keys"], state["bias"])
        return weights @ state["values"], weights

    def logits(self, attended: Tensor) -> Tensor:
        return attended @ self.embed.weight.T if self.output is None else self.output(attended)

    def forward(self, previous: Tensor, state: State) -> tuple[Tensor, Tensor]:
        attended, weights = self.attend(previous, state)
        return self.logits(attended), weights
