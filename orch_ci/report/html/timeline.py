"""When each attempt at each of a task's stages ran."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from orch_ci.engine.scheduler.failure_policy import VERDICT_ERRORS
from orch_ci.engine.tasks.task import Event, parse_time
from orch_ci.outcomes import ErrorKind, Usage
from orch_ci.values import replace

# Longer gaps are cut out, or a night's wait for an approval would squeeze the chart and count as run time.
_IDLE_SECONDS = 30


class AttemptSpan(Struct, frozen=True, omit_defaults=True):
    stage: str
    start: float
    state: str = "running"
    seconds: float = 0.0
    cause: str = ""
    error_kind: ErrorKind | None = None
    unfit: bool = False  # The back end crashed, or turned the call down.
    backend: str | None = None
    usage: Usage | None = None

    @property
    def is_error(self) -> bool:
        """Say whether it broke, rather than judged the work."""
        return self.unfit or self.error_kind not in (None, *VERDICT_ERRORS)


class Pause(Struct, frozen=True):
    at: float
    seconds: float


class Timeline(Struct, frozen=True):
    attempts: tuple[AttemptSpan, ...]
    pauses: tuple[Pause, ...]
    seconds: float


def timeline(events: Iterable[Event]) -> Timeline:
    """Lay out when each attempt at a stage ran, on a clock that stops while the task is idle."""
    found = sorted(_attempts(events), key=lambda attempt: attempt.start)
    attempts, pauses = [], []
    zero, end = found[0].start if found else 0.0, 0.0
    for attempt in found:
        if (idle := attempt.start - zero - end) > _IDLE_SECONDS:
            pauses.append(Pause(round(end, 3), round(idle)))
            zero += idle
        attempts.append(replace(attempt, start=round(attempt.start - zero, 3)))
        end = max(end, attempt.start - zero + attempt.seconds)
    return Timeline(tuple(attempts), tuple(pauses), round(end, 3))


def _attempts(events: Iterable[Event]) -> Iterator[AttemptSpan]:
    """Yield each attempt. One that was cut off has no length, since the record only says when that was noticed."""
    under_way: dict[str, AttemptSpan] = {}
    for event in events:
        if event.stage in under_way:
            attempt = under_way.pop(event.stage)
            yield replace(
                attempt,
                state=event.state,
                seconds=event.seconds,
                cause=event.cause,
                error_kind=event.error_kind,
                unfit=event.unfit,
                backend=event.backend,
                usage=attempt.usage if event.reset == "interrupted" and not event.usage else event.usage,
            )
        elif event.stage and event.state == "running":
            unknown = event.share.interrupted() if event.share else None  # Until its end says what it used.
            under_way[event.stage] = AttemptSpan(event.stage, parse_time(event.at).timestamp(), usage=unknown)
        elif event.state == "cancelled" and not event.stage:
            under_way = {name: replace(attempt, state="cancelled") for name, attempt in under_way.items()}
    yield from under_way.values()
