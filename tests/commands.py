"""Run the command line in this process, and play the person with the spreadsheet."""

import csv
import json
from pathlib import Path

import numpy as np

from arpal.cli import main

WORDS = {"spam": ["cheap", "prize", "win", "offer"], "ham": ["agenda", "minutes", "lunch", "team"]}


def mails(n=120, first=0):
    """Rows of a table with every kind of column, and each id's true label."""
    rng = np.random.default_rng(first)
    truth = {f"{i:03d}": ("ham", "spam")[rng.integers(2)] for i in range(first, first + n)}
    rows = [
        {
            "id": name,
            "body": " ".join([*rng.choice(WORDS[label], 4), f"w{rng.integers(30)}", "ü,", "ok"]),
            "size": f"{rng.normal():.2f}",
            "city": rng.choice(["Oslo", "=Lima", ""]),
        }
        for name, label in truth.items()
    ]
    return rows, truth


def read(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write(path, rows, encoding="utf-8", **dialect):
    with Path(path).open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)


class Shell:
    def __init__(self, capsys):
        self._capsys = capsys

    def __call__(self, line, code=0):
        """What the command printed, on both streams."""
        assert main(line.split()) == code, self._capsys.readouterr()
        return "".join(self._capsys.readouterr())

    def json(self, line):
        assert main([*line.split(), "--json"]) == 0, self._capsys.readouterr()
        return json.loads(self._capsys.readouterr().out)

    def labels(self):
        return {row["id"]: row["label"] for row in self.json("export p")["rows"]}

    def round(self, truth, options="", key="id"):
        path = self.json(f"query p {options}")["file"]
        write(path, [row | {"label": truth[row[key]]} for row in read(path)])
        self(f"teach p {path}")
        return path
