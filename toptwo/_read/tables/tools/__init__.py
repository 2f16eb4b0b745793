"""Reading other tools' files. Each becomes plain records, with default options to analyze them."""
