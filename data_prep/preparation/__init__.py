"""From options to a prepared folder: options, corpus, pipeline, audit, binarize, folder."""
