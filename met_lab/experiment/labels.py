"""The names of what really runs, whatever was asked for."""

from collections.abc import Sequence

from met_lab.experiment.flags import Flags
from met_lab.experiment.rules import Rule, known_values, shipped_rules


def definition(rules: Sequence[Rule], method: str) -> Flags:
    """The flags that make a method. A user's rule defines only one that is new."""
    own = [rule for rule in rules if rule.when == {"method": [method]}]
    own = [rule for rule in own if not rule.is_the_users] or own
    return {flag: value for rule in own for flag, value in rule.stages["train"].items()}


def _essence(flags: Flags) -> tuple[str, bool]:
    """With a weight, MAML is another method."""
    criterion = flags.get("--criterion") or "cross_entropy"
    weight = str(flags.get("--met-weight") or 0)
    return criterion, criterion == "maml" and bool(weight.strip("0."))


def method_that_runs(rules: Sequence[Rule], asked: str, flags: Flags) -> str:
    meant = definition(rules, asked)
    if "--criterion" not in meant or _essence(meant) == _essence(flags):
        return asked
    ours = known_values(shipped_rules(), "method")
    alike = (name for name in ours if _essence(definition(rules, name)) == _essence(flags))
    return next(alike, _essence(flags)[0])


def model_that_runs(rules: Sequence[Rule], asked: str, flags: Flags) -> str:
    owners: dict[str, list[str]] = {}
    ours = known_values([rule for rule in rules if not rule.is_the_users], "model")
    for rule in rules:
        if arch := rule.stages["train"].get("--arch"):
            names = rule.when.get("model", ())
            owners.setdefault(arch, []).extend(
                name for name in names if not (rule.is_the_users and name in ours)
            )
    arch = flags.get("--arch", asked)
    return asked if asked in owners.get(arch, ()) else next(iter(owners.get(arch, ())), arch)
