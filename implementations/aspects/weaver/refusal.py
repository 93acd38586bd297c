"""What the weaver will not do, and where in the user's files the cause lies."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Place:
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class RefusedError(Exception):
    def __init__(self, place: Place, reason: str) -> None:
        super().__init__(f"{place}: {reason}")
        self.place = place
