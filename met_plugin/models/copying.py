"""What `--lexicon-copy` copies each source word as."""

from pathlib import Path
from typing import Any

import torch
from fairseq import utils
from torch import Tensor

from data_prep.analysis.spelling import Spelling
from data_prep.preparation.folder import SOURCE, PreparedFolder, read_lexicon
from met_plugin.refusals import refusing_bad_input


def translations(task: Any) -> tuple[Tensor, Tensor]:
    """Return each source word's token, and whether that is what a copy of the word would spell.

    The token is the word's entry in the lexicon, or else its copy, or else <unk>.
    """
    path = Path(utils.split_paths(task.cfg.data)[0])
    with refusing_bad_input():
        folder, lexicon = PreparedFolder.if_ours(path), read_lexicon(path)
    spelling = folder.manifest.spelling if folder else Spelling()
    if folder and task.cfg.source_lang != SOURCE:
        lexicon, spelling = {token: word for word, token in lexicon.items()}, Spelling()
    source, target = task.source_dictionary, task.target_dictionary
    copies = spelling.copies(source.symbols)
    tokens = list(map(lexicon.get, source.symbols, copies))
    tokens[: source.nspecial] = source.symbols[: source.nspecial]
    as_spelt = torch.tensor([token == copy for token, copy in zip(tokens, copies, strict=True)])
    as_spelt[: source.nspecial] = False
    return torch.tensor(list(map(target.index, tokens))), as_spelt
