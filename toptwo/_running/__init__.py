"""Running an experiment, either in the compiled core or by slow calls to a user's function."""
