"""Every finding has its sentence, and every answer its words."""

import ast
import inspect
import string
from collections import Counter
from pathlib import Path

import pdrisk
from pdrisk.findings.sentences import SENTENCES

SOURCE = [
    ast.parse(path.read_text(encoding="utf-8"))
    for path in Path(pdrisk.__file__).parent.rglob("*.py")
]


def made_in_the_source():
    for node in (node for tree in SOURCE for node in ast.walk(tree) if isinstance(node, ast.Call)):
        named = getattr(node.func, "id", "") == "finding" and isinstance(node.args[0], ast.Constant)
        if named and all(keyword.arg for keyword in node.keywords):
            yield node.args[0].value, {keyword.arg for keyword in node.keywords}


def test_each_finding_is_given_the_facts_that_its_sentence_needs():
    made = list(made_in_the_source())
    assert len(made) > 50
    for code, facts in made:
        words = SENTENCES[code]
        if isinstance(words, str):
            assert {
                name.partition("[")[0] for _, name, _, _ in string.Formatter().parse(words) if name
            } <= facts, code
        else:
            inspect.signature(words).bind(**dict.fromkeys(facts))


def test_every_sentence_belongs_to_a_finding():
    texts = Counter(
        node.value for tree in SOURCE for node in ast.walk(tree) if isinstance(node, ast.Constant)
    )
    assert [code for code in SENTENCES if texts[code] < 2] == []
