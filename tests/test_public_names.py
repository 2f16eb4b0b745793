from pathlib import Path

import pytest

import toptwo
from toptwo import envs, families, goals, model_selection, plot

REFERENCE = Path(__file__).parents[1] / "docs" / "reference.rst"


@pytest.mark.parametrize(
    "module", [toptwo, envs, families, goals, model_selection, plot], ids=lambda each: each.__name__
)
def test_each_has_a_reference_entry_with_an_example(module):
    listed = {line.strip() for line in REFERENCE.read_text(encoding="utf-8").splitlines()}
    names = [name for name in module.__all__ if callable(getattr(module, name))]
    assert names
    assert set(names) <= listed
    assert [name for name in names if ">>>" not in getattr(module, name).__doc__] == []
