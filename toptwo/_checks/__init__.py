"""Checks of whether the data contradict an assumption. docs/trust.rst lists them.

A check yields a `Sign` if they do. The sign may offer safe readings, which analyze the same data
again without that assumption. A check can withhold a certificate but never give one, so none of
this needs a proof.
"""
