"""From a source's rows to the results that are judged: units, totals, costs and missing values."""
