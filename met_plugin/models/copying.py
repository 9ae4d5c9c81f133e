"""What `--lexicon-copy` copies each source word as."""

from pathlib import Path
from typing import Any

import torch
from fairseq import utils
from torch import Tensor

from data_prep.preparation.folder import FRESH_LEXICON, LEXICON, SOURCE, PreparedFolder
from data_prep.readers.word_tables import read_word_table
from met_plugin.refusals import refusing_bad_input


def translations(task: Any) -> tuple[Tensor, Tensor]:
    """Each source word's token: its entry, else itself, else <unk>. And which are as spelt."""
    folder = Path(utils.split_paths(task.cfg.data)[0])
    lexicon: dict[str, str] = {}
    with refusing_bad_input():
        swapped = PreparedFolder.if_ours(folder) and task.cfg.source_lang != SOURCE
        for path in (folder / FRESH_LEXICON, folder / LEXICON):
            if path.exists():
                lexicon |= read_word_table(path)
    if swapped:
        lexicon = {token: word for word, token in lexicon.items()}
    source, target = task.source_dictionary, task.target_dictionary
    tokens = [target.index(lexicon.get(word, word)) for word in source.symbols]
    as_spelt = torch.tensor([lexicon.get(word, word) == word for word in source.symbols])
    as_spelt[: source.nspecial] = False
    return torch.tensor(tokens), as_spelt
