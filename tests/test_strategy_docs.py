import re

import arpal
import readme

DOCS = readme.README.parent / "docs"


def test_every_strategy_has_a_row_among_the_methods():
    methods = (DOCS / "strategies.md").read_text().split("## The methods")[1].split("\n## ")[0]
    first_cells = "".join(re.findall(r"^\|([^|]*)", methods, re.MULTILINE))
    assert set(arpal.strategies.names()) <= set(re.findall(r"`(\w+)`", first_cells))


def test_a_strategy_of_ones_own():
    learner = readme.run_python(DOCS / "strategies.md")["learner"]
    assert learner.stats.n_labelled == 100
    assert len(learner.query(5)) == 5


def test_the_other_tools():
    names = readme.run_python(DOCS / "extras.md")
    assert names["ids"].tolist() == [len(names["X"])]
    assert 0 < names["bound"] <= 1
