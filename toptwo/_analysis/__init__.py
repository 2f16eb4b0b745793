"""`analyze` and `plan`: from data and options to verdicts. Nothing here prints."""
