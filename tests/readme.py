"""Runs the README's examples in a scratch folder, playing the reader. It needs only arpal."""

import contextlib
import re
import shlex
import tempfile
from pathlib import Path

from sklearn.datasets import load_digits

from arpal.cli import main
from commands import mails, read, write

README = Path(__file__).resolve().parents[1] / "README.md"


def blocks(language, page=README):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def run_python(page=README):
    """The blocks share their names. The reader brings rows, and someone to label them."""
    X, y = load_digits(return_X_y=True)
    names = {"X": X, "X_new": X[:5], "ask_someone": y.__getitem__}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for block in blocks("python", page):
            exec(compile(block, str(page), "exec"), names)
    return names


def run_commands():
    """Each line that starts with `arpal`. A batch is filled in before it is taught."""
    lines = [line for block in blocks("sh") for line in re.findall("^arpal (.*)", block, re.M)]
    assert lines
    rows, truth = mails(400)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write("rows.csv", rows)
        for line in lines:
            words = shlex.split(line, comments=True)
            if words[0] == "teach":
                write(words[2], [row | {"label": truth[row["id"]]} for row in read(words[2])])
            assert main(words) == 0, line
        predicted = read("predictions.csv")
    assert sum(row["prediction"] == truth[row["id"]] for row in predicted) > 0.9 * len(rows)


if __name__ == "__main__":
    run_python()
    run_commands()
