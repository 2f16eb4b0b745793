"""Files, frames and engines. Each becomes a source of checked results."""
