"""Read what a test runner printed, by the patterns of ``configurations/tests.yml``."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from msgspec import Struct

from orch_ci.config.testing_patterns import pattern
from orch_ci.wording import has_word, printable


class RunnerOutput(Struct, frozen=True):
    passed: bool
    text: str

    @property
    def cannot_load(self) -> bool:
        """Whether something could not be imported or compiled."""
        return bool(pattern("cannot_load").search(self.text))

    @property
    def shows_failed_test(self) -> bool:
        """Whether a test ran and failed. An import can fail inside a test, so then an assertion must fail too."""
        if self.passed or not pattern("test_failed").search(self.text):
            return False
        return not self.cannot_load or bool(pattern("assertion_failed").search(self.text))

    @property
    def skipped(self) -> int | None:
        """A number that grows with each skipped test, or None if this runner would not mention one."""
        numbers = [re.search(r"\d+", match[0]) for match in pattern("skipped").finditer(self.text)]
        if not numbers and not pattern("mentions_skips").search(self.text):
            return None
        return sum(int(number[0]) if number else 1 for number in numbers)

    def failed_files(self, names: Mapping[str, Sequence[str]]) -> set[str]:
        """Return the files that the failures point to, given the names of each file's tests."""
        lines = [line for line in self.text.splitlines() if pattern("test_failed").search(line)]
        failures = "\n".join(line for line in lines if not pattern("cannot_load").search(line))
        if by_path := {path for path in names if has_word(failures, path)}:
            return by_path
        clues = {path: {PurePosixPath(path).stem, *tests} for path, tests in names.items()}
        owners = Counter(clue for each in clues.values() for clue in each)
        return {path for path in names if any(owners[clue] == 1 and has_word(failures, clue) for clue in clues[path])}


def reports_no_tests(log: str) -> bool:
    """Say whether a test runner's output shows that it found no test, or skipped them all."""
    text = printable(log)
    return bool(pattern("none_ran").search(text)) and not pattern("some_ran").search(text)
