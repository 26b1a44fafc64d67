"""What a step of the build has to say."""

from dataclasses import dataclass, field


@dataclass
class StepReport:
    """`done` says what was done, or would be. Anything in `problems` could not be done, and the exit code is 3."""

    done: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
