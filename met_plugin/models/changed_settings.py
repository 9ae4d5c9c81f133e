"""Settings that do not suit a checkpoint, though its weights would still load."""

from typing import Any

from data_prep.base.notices import Notice, notify
from met_plugin.refusals import refuse
from met_plugin.settings import flag_of

# The weights are stored divided by these.
_PACES = "source_embed_pace", "output_pace"
# A user may mean to change these.
_OTHERS = "embed_scale", "attention_values", "met_network"


def check_against(saved: Any, given: Any) -> None:
    """Warn of, or refuse, differences between a checkpoint's model flags and the command's."""
    for name in (*_PACES, *_OTHERS):
        was, now = getattr(saved, name, None), getattr(given, name, None)
        if was is None and name in _PACES:
            was = 1.0
        if None in (was, now) or was == now or str(was) == str(now):
            continue
        trained = f"the checkpoint was trained with {flag_of(name)} {was}, not {now}"
        if name in _PACES:
            refuse(f"{trained}; keep it, since the weights are stored divided by it")
        text = f"{trained}, so its weights now compute something else"
        notify(Notice("changed_setting", "changes the reading", text))


def check_same_weights_learn(saved: Any, given: Any) -> None:
    """Refuse to freeze or thaw weights, since the optimizer's state has only those that learn."""
    for side in ("encoder", "decoder"):
        was, now = (bool(getattr(cfg, f"{side}_freeze_embed", False)) for cfg in (saved, given))
        if was != now:
            refuse(
                f"the checkpoint was trained {'with' if was else 'without'} --{side}-freeze-embed; "
                "keep that, or add --reset-optimizer"
            )
