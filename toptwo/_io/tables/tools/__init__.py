"""Other tools' files. Each becomes plain records, and the flags that would read those."""
