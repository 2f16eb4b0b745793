"""Reading users' tables. Where a table could be read in two ways, we refuse and do not guess.

The modules in `readers` turn a file into cells, and `shapes` turns cells into rows of numbers.
"""
