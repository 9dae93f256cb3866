"""Encode a task's files for a store, and read them back."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import msgspec

from orch_ci.engine.tasks.definition import FORMAT_VERSION, Definition
from orch_ci.engine.tasks.results import StageOutput
from orch_ci.engine.tasks.states import IllegalTransitionError
from orch_ci.engine.tasks.task import Event, Task, replay
from orch_ci.errors import InvalidInputError
from orch_ci.store.protocol import EVENTS, Source

DEFINITION = "task.json"
_EVENT_DEFAULTS = {each.name: each.default for each in msgspec.structs.fields(Event)}


class DamagedTaskError(InvalidInputError):
    kind = "damaged_record"

    def __init__(self, cause: str, advice: str) -> None:
        self.cause, self.advice = cause, advice
        super().__init__(f"{cause}. {advice}.")


class NewerFormatError(DamagedTaskError):
    pass


class Header(msgspec.Struct):
    """The one field that is read before a file's format is known to be supported."""

    format_version: int

    def require_known(self, name: str) -> None:
        if self.format_version > FORMAT_VERSION:
            raise NewerFormatError(
                f"{name} is in format {self.format_version} of the record, "
                f"and this orch-ci reads up to {FORMAT_VERSION}",
                "Upgrade orch-ci",
            )


def output_name(stage: str) -> str:
    return f"stages/{stage}.json"


def log_name(stage: str) -> str:
    return f"logs/{stage}.log"


def encode(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value), indent=1).decode() + "\n"


def encode_event(event: Event) -> str:
    """Return the event as one line of JSON, without the fields that have their default values."""
    changed = {name: value for name, value in msgspec.structs.asdict(event).items() if value != _EVENT_DEFAULTS[name]}
    return msgspec.json.encode(changed).decode()


def topics_of(definition: Definition, events: Sequence[Event]) -> tuple[str, ...]:
    """Return the topics under which a store is to list the task that has these events."""
    topics = [event.judgement.diff for event in events if event.judgement]
    if definition.branch_topic and any(event.judgement or event.dismissed for event in events):
        topics.append(definition.branch_topic)
    return tuple(dict.fromkeys(topics))


def read_task(store: Source, task_id: str) -> Task:
    with reading(task_id, DEFINITION):
        text = _required(store, task_id, DEFINITION)
        msgspec.json.decode(text, type=Header).require_known(task_id)
        definition = msgspec.json.decode(text, type=Definition)
        names = {stage.id for stage in definition.stages}
        if definition.id != task_id or not all(names.issuperset(stage.needs) for stage in definition.stages):
            raise ValueError("it does not describe this task")
    with reading(task_id, EVENTS):
        log = _required(store, task_id, EVENTS)
        task = replay(definition, msgspec.json.Decoder(Event).decode_lines(log))
        if log.count("\n") != len(task.log) or not log.endswith("\n"):  # Writers count lines, so none could add to it.
            raise ValueError("it does not have one event on each line")
        return task


def read_output(store: Source, task_id: str, stage: str) -> StageOutput:
    with reading(task_id, output_name(stage)):
        return msgspec.json.decode(store.read(task_id, output_name(stage)) or "{}", type=StageOutput)


def _required(store: Source, task_id: str, name: str) -> str:
    if text := store.read(task_id, name):
        return text
    raise ValueError("it is missing")


@contextmanager
def reading(task_id: str, name: str) -> Iterator[None]:
    try:
        yield
    except (msgspec.DecodeError, ValueError, IllegalTransitionError, RecursionError, InvalidInputError) as error:
        if isinstance(error, DamagedTaskError):
            raise
        raise DamagedTaskError(
            f"The record of {task_id} is damaged: {name}: {error}", "Restore that file, or start anew with run --fresh"
        ) from None
