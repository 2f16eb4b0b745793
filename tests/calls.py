"""A function for other processes to import."""


def grade(arm, item):
    return item % 10 < {"a": 5, "b": 8, "c": 6}[arm]
