"""The compiled core. Private: it trusts its callers, and any release may change it."""
