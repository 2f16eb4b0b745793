"""Running an experiment: in the core, or by slow calls that are kept as they come."""
