"""The rules that choose the next arm."""
