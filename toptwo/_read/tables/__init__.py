"""The one way in for users' tables. It refuses what it could only guess at.

Readers yield cells, and shapes turn cells into rows of numbers.
"""
