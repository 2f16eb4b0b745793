"""The words that mark a row of totals, which would count its results twice."""

import re

_TOTALS = r"(grand |sub-? ?)?totals?|totaal|totale|sum|summe|gesamt"
_AVERAGES = r"mean|average|avg|median|overall|all|all arms"

TOTAL = re.compile(rf"({_TOTALS}):?", re.IGNORECASE)  # these seldom name an arm
WORD = re.compile(rf"({_TOTALS}|{_AVERAGES}):?", re.IGNORECASE)
PHRASE = re.compile(rf"{WORD.pattern}|({_TOTALS}) .*|.* ({_TOTALS}):?", re.IGNORECASE)
