"""The directives that write the page "What has a proof" from the package's own table."""

from sphinx.util.docutils import SphinxDirective

from toptwo._model import proofs
from toptwo._utils.spelling import Keywords, spelt_as

DESIGNS = {
    "independent": "independent results",
    "items": "shared items",
    "periods": "periods",
    "votes": "votes",
}
METRICS = {
    "": "a plain one",
    "percent": "with a margin in percent",
    "per": "a ratio, with ``per``",
    "balance": "a macro average, with ``balance``",
    "covariate": "with a ``covariate``",
}
FAMILIES = {
    "bounded": "bounded",
    "bernoulli": "0 or 1",
    "gaussian": "Gaussian",
    "sigma": "Gaussian with a known sigma",
    "poisson": "Poisson",
    "exponential": "exponential",
    "median": "the median",
    "quantile": "any other quantile",
}
GOALS = {
    "best": "the best arm",
    "top": "``top``",
    "control": "``control``",
    "beat": "``beat``",
    "cheapest": "``cheapest``",
}
assert (set(DESIGNS), set(FAMILIES), set(GOALS)) == (proofs.DESIGNS, proofs.FAMILIES, proofs.GOALS)


def rows():
    """Yield a row for each design, metric and set of families that answer the same questions."""
    for design, metric in ((design, metric) for design in DESIGNS for metric in METRICS):
        by_goals = {}
        for family, name in FAMILIES.items():
            goals = [x for x in GOALS if proofs.has_proof({"new", design, metric, family, x})]
            by_goals.setdefault(", ".join(map(GOALS.get, goals)), []).append(name)
        for goals, families in by_goals.items():
            if goals:
                yield " | ".join([DESIGNS[design], METRICS[metric], ", ".join(families), goals])


class ProofsTable(SphinxDirective):
    """Lists what can be asked."""

    def run(self):
        """Return the table."""
        head = [
            ".. csv-table::",
            "   :header: design | metric | results | questions",
            "   :delim: |",
        ]
        lines = [*head, "", *(f"   {row}" for row in rows())]
        return self.parse_text_to_nodes("\n".join(lines))


class ProofsLimits(SphinxDirective):
    """Lists what is refused."""

    limits = proofs.LIMITS

    def run(self):
        """Return the list."""
        with spelt_as(Keywords()):
            lines = [f"- {proofs.explain(each)}".replace("`", "``") for each in self.limits]
        return self.parse_text_to_nodes("\n".join(lines))


class ProofsWithoutOneLook(ProofsLimits):
    """Lists what has no test at one look."""

    limits = proofs.WITHOUT_ONE_LOOK


def setup(app):
    """Add the directives."""
    app.add_directive("proofs-table", ProofsTable)
    app.add_directive("proofs-limits", ProofsLimits)
    app.add_directive("proofs-without-one-look", ProofsWithoutOneLook)
    return {"parallel_read_safe": True}
