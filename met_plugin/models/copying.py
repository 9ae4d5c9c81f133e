"""What `--lexicon-copy` copies each source word as."""

from pathlib import Path
from typing import Any

import torch
from fairseq import utils
from torch import Tensor

from data_prep.build.folder import FRESH_LEXICON, LEXICON, SOURCE, PreparedFolder
from data_prep.readers.word_tables import read_word_table
from met_plugin.refusals import refusing_bad_input


def translations(task: Any) -> Tensor:
    """(2, V): each source word's entry in the lexicon or else itself; and itself. Either is <unk>
    where the targets lack it."""
    folder, lexicon = Path(utils.split_paths(task.cfg.data)[0]), {}
    with refusing_bad_input():
        swapped = PreparedFolder.if_ours(folder) and task.cfg.source_lang != SOURCE
        for path in (folder / FRESH_LEXICON, folder / LEXICON):
            if path.exists():
                lexicon |= read_word_table(path)
    if swapped:
        lexicon = {token: word for word, token in lexicon.items()}
    words = task.source_dictionary.symbols
    tokens = [lexicon.get(word, word) for word in words], words
    return torch.tensor([list(map(task.target_dictionary.index, each)) for each in tokens])
