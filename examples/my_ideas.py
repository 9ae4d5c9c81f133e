"""One idea of each kind. Try them all:

met run reverse --plugin examples/my_ideas.py --model stock_lstm --augment none,swap \\
  --method baseline,focal --set swap.share=0.3 --out runs/ideas
"""

import random
from itertools import permutations

from fairseq.criterions import register_criterion
from fairseq.criterions.cross_entropy import CrossEntropyCriterion, CrossEntropyCriterionConfig

import met_lab


@met_lab.benchmark("reverse")
def reverse():
    """Three letters, to be written backwards. Training never has `a` first."""
    pairs = [(source, source[::-1]) for source in permutations("abcdefgh", 3)]
    return {
        "train": [pair for pair in pairs if pair[0][0] != "a"],
        "test": [pair for pair in pairs if pair[0][0] == "a"],
    }


@met_lab.augmenter("swap", track="recombining")
def swap(pairs, rng: random.Random, *, share: float = 0.5):
    """Two words that stand on both sides of a pair change places."""
    for source, target in rng.sample(pairs, round(share * len(pairs))):
        if len(copied := sorted(set(source) & set(target))) > 1:
            a, b = rng.sample(copied, 2)
            other = {a: b, b: a}
            yield [other.get(w, w) for w in source], [other.get(w, w) for w in target]


@met_lab.metric("first_token")
def first_token(output, reference):
    return output[:1] == reference[:1]


@register_criterion("focal", dataclass=CrossEntropyCriterionConfig)
class FocalCriterion(CrossEntropyCriterion):
    """Tokens that are already likely count for less."""

    def compute_loss(self, model, net_output, sample, reduce=True):
        target = model.get_targets(sample, net_output)
        log_probs = model.get_normalized_probs(net_output, log_probs=True)
        log_p = log_probs.gather(-1, target.unsqueeze(-1)).squeeze(-1)[target != self.padding_idx]
        loss = -((1 - log_p.exp()) * log_p).sum()
        return loss, loss


met_lab.method("focal", {"--criterion": "focal", "--sentence-avg": True})
met_lab.model(
    "stock_lstm",
    {"--arch": "lstm", "--encoder-embed-dim": 32, "--decoder-embed-dim": 32, "--lr": 1e-2}
    | {"--decoder-out-embed-dim": 32, "--max-update": 400},
)
