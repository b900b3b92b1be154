"""What a command went through, and what it found wrong."""

from dataclasses import dataclass, field

from skidway.backup.survey import Flaws


@dataclass(slots=True)
class Report:
    sizes: list[int] = field(default_factory=list)  # Of each object. Threads can append to a list.
    flaws: Flaws = field(default_factory=dict)

    def __iadd__(self, other: "Report") -> "Report":
        self.sizes += other.sizes
        self.flaws |= other.flaws
        return self

    def __str__(self) -> str:
        return f"{len(self.sizes):,} objects, {sum(self.sizes) / 1e6:,.1f} MB"
