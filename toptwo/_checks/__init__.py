"""The checks on a log of results. Each is a sign, and a safe reading. docs/trust.rst lists them.

A check can only withhold a certificate, so none of this needs a proof.
"""
