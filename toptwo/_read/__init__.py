"""Reading files, frames and query engines into checked results."""
