"""The names and codes of classes, through declarations, renames and merges."""

from __future__ import annotations

from collections.abc import Hashable


class Classes:
    """A class keeps its code for good, and a former name goes on meaning its class."""

    def __init__(self) -> None:
        self.names: list[Hashable] = []  # by code; a class may have no rows
        self.code_of: dict[Hashable, int] = {}  # former names included
        self.declared: set[int] = set()
        self._merged_into: dict[int, int] = {}

    def present_code(self, name: Hashable) -> int | None:
        """The code of the class that has this name now, if any."""
        code = self.code_of.get(name)
        return code if code is not None and self.names[code] == name else None

    def code_or_new(self, name: Hashable) -> int:
        code = self.code_of.get(name)
        return self._add(name) if code is None else code

    def after_merges(self, code: int) -> int:
        while code in self._merged_into:
            code = self._merged_into[code]
        return code

    def former_names(self) -> dict[Hashable, Hashable]:
        present = {name: self.names[code] for name, code in self.code_of.items()}
        return {old: new for old, new in present.items() if old != new}

    def declare(self, name: Hashable) -> None:
        code = self.present_code(name)
        self.declared.add(self._add(name) if code is None else code)

    def rename(self, old: Hashable, new: Hashable) -> None:
        """If `new` is a class already, `old` is merged into it."""
        source, target = self.code_of[old], self.present_code(new)
        if target is None:
            self.names[source] = new
            self.code_of[new] = source
            return
        self._merged_into[source] = target
        if source in self.declared:
            self.declared.remove(source)
            self.declared.add(target)
        self.code_of = {name: self.after_merges(code) for name, code in self.code_of.items()}

    def drop_newest(self, keep: int) -> None:
        """Forget the classes from code `keep` on, but none up to a declared or merged one."""
        kept = self.declared | self._merged_into.keys() | set(self._merged_into.values())
        del self.names[max(keep, max(kept, default=-1) + 1) :]
        self.code_of = {name: code for name, code in self.code_of.items() if code < len(self.names)}

    def _add(self, name: Hashable) -> int:
        code = self.code_of[name] = len(self.names)
        self.names.append(name)
        return code
