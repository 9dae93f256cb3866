"""Estimate what a review costs from the record or the size of its diff, and say what the estimate rests on."""

import math
from collections.abc import Iterator
from functools import cache
from itertools import chain
from pathlib import Path
from statistics import fmean

from orch_ci.agents.prices import Tokens, cost_of
from orch_ci.agents.roles import RoleBackends
from orch_ci.config.models.settings import BackendSettings, Prices, Settings
from orch_ci.engine.reviews.diff_summary import files_to_sum_up
from orch_ci.engine.reviews.machine_made import machine_made
from orch_ci.engine.simulation.recorded_costs import RecordedCosts
from orch_ci.git.past_changes import PastChange
from orch_ci.git.repository import Repository
from orch_ci.wording import count

_CHARACTERS_A_TOKEN = 4
_PROMPT_TOKENS = 2500
_EXPLORING_TOKENS = 25_000  # An agent program's own instructions, and the files that it opens.
_REPLY_TOKENS = 2000
_ASSUMED_PRICES = Prices(input=3, output=15)
_SMALL_DIFF_CHARACTERS = 20_000  # Below this, finding the files that no person wrote is not worth its time.


def diff_size(repository: Repository, past: PastChange) -> int:
    """Return how many characters of the diff a reviewer would be shown."""
    sizes = {file.path: len(file.text) for file in past.diff.files}
    if sum(sizes.values()) > _SMALL_DIFF_CHARACTERS:
        read = [file for file in past.change.files if file.path in sizes]
        kinds = machine_made(repository, past.change.base, tuple(read))
        for path in files_to_sum_up({path: sizes[path] for path in kinds}, kinds):
            del sizes[path]
    return sum(sizes.values())


class Estimator:
    def __init__(self, settings: Settings, review_cost: float | None, recorded: RecordedCosts) -> None:
        """``review_cost`` is the user's own figure for any one review, in dollars."""
        self._settings, self._review_cost, self._recorded = settings, review_cost, recorded
        self._roles = RoleBackends(settings, Path())
        self._record_notes: dict[str | None, str] = {}
        self._price_notes: dict[str | None, str] = {}
        self._cost_on = cache(self._estimate)

    def cost(self, role: str, size: int, cheaper_backend: str | None = None) -> float:
        if self._review_cost is not None:
            return self._review_cost
        return self._cost_on(cheaper_backend or next(iter(self._roles.names(role)), None), size)

    def assumptions(self) -> Iterator[str]:
        """Say what the costs that were asked for so far rest on."""
        if self._review_cost is not None:
            yield f"Each review costs the ${self._review_cost:g} that you gave."
            return
        yield from self._record_notes.values()
        if not self._price_notes:
            return
        yield (
            f"Where the record has no costs, a review reads its diff at {_CHARACTERS_A_TOKEN} characters a token and a "
            f"prompt of {_PROMPT_TOKENS:,} tokens, and writes {_REPLY_TOKENS:,}. An agent program reads "
            f"{_EXPLORING_TOKENS:,} more. These are guesses, and a bill can be several times higher or lower. Give "
            "your own average with --review-cost."
        )
        yield from self._price_notes.values()

    def _estimate(self, name: str | None, size: int) -> float:
        if costs := self._recorded.get(name) if name else list(chain(*self._recorded.values())):
            who, mean = name or "A reviewer that has no back end", fmean(costs)
            basis = f"the mean of {count(len(costs), 'review')} in the record"
            self._record_notes[name] = f"{who} costs ${mean:.3g} a review, whatever the diff's size: {basis}."
            return mean
        backend = BackendSettings()
        if name:
            backend = self._settings.backends.get(name, BackendSettings(type=name))
        calls = max(1, math.ceil(size / (backend.max_input_kb * 1000)))
        beside_diff = _PROMPT_TOKENS if backend.type == "openai" else _PROMPT_TOKENS + _EXPLORING_TOKENS
        tokens = Tokens(size // _CHARACTERS_A_TOKEN + calls * beside_diff, calls * _REPLY_TOKENS)
        cost = cost_of(tokens, backend, calls)
        self._price_notes[name] = _price_note(name, backend, is_known=cost is not None)
        if cost is None:
            cost = cost_of(tokens, BackendSettings(prices=_ASSUMED_PRICES))
        return cost or 0.0


def _price_note(name: str | None, backend: BackendSettings, *, is_known: bool) -> str:
    if not name:
        return f"A reviewer that has no back end yet is taken to cost {_rates(_ASSUMED_PRICES)}."
    if not is_known:
        return f"{name} has no known price, and is taken to cost {_rates(_ASSUMED_PRICES)}. Set its model or prices."
    if backend.prices:
        return f"{name} costs what its prices say: {_rates(backend.prices)}."
    return f"{name} costs the list price of {backend.model}."


def _rates(prices: Prices) -> str:
    return f"${prices.input:g} for a million tokens in and ${prices.output:g} for a million out"
