"""Other tools' files. Each becomes plain records, and the options that would read those."""
