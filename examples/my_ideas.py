"""One idea of each kind. Try them all:

met run reverse --plugin examples/my_ideas.py --model stock_lstm,shared --augment none,swap \\
  --method baseline,focal,agreement,met_reordered --set swap.share=0.3 \\
  --decoder none,each_once --out runs/ideas
"""

import random
from dataclasses import dataclass
from itertools import permutations

from fairseq.criterions import register_criterion
from fairseq.criterions.cross_entropy import CrossEntropyCriterion, CrossEntropyCriterionConfig
from fairseq.dataclass import FairseqDataclass

import met_lab
import met_plugin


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


@met_lab.negatives("reordered")
def reordered(source, target, rng):
    """For MET: the same words in another order must not give this target."""
    return rng.sample(source, len(source))


@met_plugin.network("shared", like="transformer")
def shared(encoder, decoder):
    """The encoder's layers all have the same weights."""
    for blocks in (encoder.attend, encoder.feed_forward):
        for layer in range(1, len(blocks)):
            blocks[layer] = blocks[0]
    return encoder, decoder


@met_lab.decoder("each_once")
def each_once(source, prefix):
    """No letter comes twice, and the output does not end before it is as long as the source."""
    return {*prefix, met_lab.END} if len(prefix) < len(source) else set(prefix)


@register_criterion("focal", dataclass=CrossEntropyCriterionConfig)
class FocalCriterion(CrossEntropyCriterion):
    """Tokens that are already likely count for less."""

    def compute_loss(self, model, net_output, sample, reduce=True):
        target = model.get_targets(sample, net_output)
        log_probs = model.get_normalized_probs(net_output, log_probs=True)
        log_p = log_probs.gather(-1, target.unsqueeze(-1)).squeeze(-1)[target != self.padding_idx]
        loss = -((1 - log_p.exp()) * log_p).sum()
        return loss, loss


@dataclass
class AgreementConfig(FairseqDataclass):
    agreement_weight: float = met_plugin.option(1.0, "weight of the two passes' difference")


@register_criterion("agreement", dataclass=AgreementConfig)
class AgreementCriterion(met_plugin.RegularizedCriterion):
    """Two passes with different dropout should give the same probabilities."""

    def regularizer(self, model, sample, log_probs):
        again = self.log_probs(model, sample)  # (batch, length, vocabulary)
        distance = (log_probs.exp() - again.exp()).square().sum(-1)
        return self.cfg.agreement_weight * self.sum_over_tokens(distance, sample)


met_lab.method("focal", {"--criterion": "focal", "--sentence-avg": True})
met_lab.method("agreement", {"--criterion": "agreement", "--agreement-weight": 1.0})
met_lab.method("met_reordered", {"--criterion": "met", "--met-negatives": "reordered"})
met_lab.model(
    "stock_lstm",
    {"--arch": "lstm", "--encoder-embed-dim": 32, "--decoder-embed-dim": 32, "--lr": 1e-2}
    | {"--decoder-out-embed-dim": 32, "--max-update": 400},
)
