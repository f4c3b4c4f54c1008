"""A learner's choices as a project holds them, and whether given ones agree."""

from __future__ import annotations

import sqlite3
from dataclasses import fields
from typing import Any

from arpal.advisor import Choices
from arpal.store import settings
from arpal.store.database import ProjectFile
from arpal.store.documents import require_document


def stored_seed(file: ProjectFile) -> int:
    with file.transaction(write=False) as db:
        return require_document(db, "settings")["seed"]


def described(choices: Choices) -> dict[str, Any]:
    return {
        field.name: settings.describe(getattr(choices, field.name)) for field in fields(choices)
    }


def stored_choices(db: sqlite3.Connection, file: ProjectFile, given: dict[str, Any]) -> Choices:
    choices = dict(given)
    for name, stored in require_document(db, "settings").items():
        if name not in given:
            try:
                choices[name] = settings.rebuild(stored)
            except settings.ForeignClassError as error:
                raise ValueError(
                    f"{file.name} was made with a {error}, whose code no project file holds. "
                    f"Give it again: ActiveLearner.load(path, X, {name}=...)."
                ) from None
        elif (value := settings.describe(given[name])) != stored and value != settings.normalised(
            stored
        ):
            argument = "random_state" if name == "seed" else name
            raise ValueError(
                f"{file.name} was made with {argument}={settings.in_words(stored)}, not "
                f"{settings.in_words(value)}. ActiveLearner.load(path, X, store=True) resumes it "
                "with its own settings."
            )
    return Choices(**choices)
