"""Nothing below the command line knows that there is one."""

import ast
import re
from pathlib import Path

import toptwo

from helpers import private

PACKAGE = Path(toptwo.__file__).parent
FLAGS = "|".join(private("DECLARED")).replace("_", "-")
FLAG = re.compile(rf"(?<![\w-])--({FLAGS})(?![\w-])")


def faults_in(text):
    found = [match[0] for match in FLAG.finditer(text)]
    for node in ast.walk(ast.parse(text)):
        name = getattr(node, "id", None) or getattr(node, "attr", None) or getattr(node, "name", "")
        if (
            name in ("print", "Namespace", "argparse")
            or getattr(node, "module", "") == "argparse"
            or (
                isinstance(node, ast.Attribute)
                and ast.unparse(node) in ("sys.stdout", "sys.stderr")
            )
        ):
            found.append(name)
    return found


def test_the_search_finds_each_kind_of_fault():
    text = "import argparse\nprint('add --paired-by', file=sys.stderr)"
    assert sorted(faults_in(text)) == ["--paired-by", "argparse", "print", "stderr"]


def test_no_lower_layer_sees_a_namespace_prints_or_spells_a_flag():
    paths = [path for path in PACKAGE.rglob("*.py") if "_cli" not in path.parts]
    found = {path.name: faults_in(path.read_text(encoding="utf-8")) for path in paths}
    assert len(paths) > 100
    assert {name: faults for name, faults in found.items() if faults} == {
        "progress.py": ["stderr"]  # which asks whether anybody is watching
    }
