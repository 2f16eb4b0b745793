"""`analyze` and `plan`, which turn data and options into verdicts. Nothing here prints."""
