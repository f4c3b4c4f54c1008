"""The project file: one SQLite database, described in docs/project-file.md."""

from arpal.store.database import FORMAT_VERSION, ProjectError, ProjectFile

__all__ = ["FORMAT_VERSION", "ProjectError", "ProjectFile"]
