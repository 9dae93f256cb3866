"""What a command that runs no code, or a new push, does to the ledger."""

from typing import Literal

from msgspec import Struct

from orch_ci.github.thread.commands import CommentCommand, DeclinedError
from orch_ci.github.thread.ledger import Ledger, LedgerEntry, SignOff, Stop
from orch_ci.values import replace
from orch_ci.wording import shorten

_Verb = Literal["stopped", "rejected", "overridden", "superseded"]


class TaskCancellation(Struct, frozen=True):
    """Who ended a task and why, to be written to its record."""

    task_id: str
    verb: _Verb
    who: str
    reason: str = ""


class LedgerUpdate(Struct, frozen=True):
    ledger: Ledger
    cancellations: tuple[TaskCancellation, ...] = ()
    note: str = ""


def apply_command(command: CommentCommand, head: str, ledger: Ledger) -> LedgerUpdate:
    """Apply a command that runs no code, or raise ``DeclinedError``. ``head`` is empty on an issue."""
    entry, sign_off = ledger.latest(head), SignOff(head, command.by, command.argument)
    if command.fault:
        raise DeclinedError(command.fault)
    match command.verb:
        case "override" if not head:
            raise DeclinedError("An override passes a pull request's commit, and this is an issue.")
        case "override":
            ledger.require_seen(head, command)
            cancellations = (TaskCancellation(entry.task, "overridden", command.by, command.argument),) if entry else ()
            return LedgerUpdate(ledger.with_override(sign_off), cancellations)
        case "dismiss":
            return LedgerUpdate(ledger.with_dismissal(command))
        case "approve":
            ledger.require_seen(head, command)
            if not entry or entry.state != "success":
                raise DeclinedError("Only a fork's pass can be approved. To pass it anyway: /orch override REASON.")
            return LedgerUpdate(replace(ledger, approval=sign_off))
        case "reject":
            if not entry or not (entry.state == "waiting" or entry.held == "fork"):
                raise DeclinedError("Nothing here waits for approval.")
            return _stop(replace(ledger, approval=None), [entry], "rejected", command)
        case "cancel" if entry and entry.is_open:
            return _stop(ledger, [entry], "stopped", command)
        case "cancel":
            note = f"{command.by} has cancelled. A job that is at work stops within a minute."
            return replace(_stop(ledger, [], "stopped", command), note=note)
    return LedgerUpdate(ledger)


def _stop(
    ledger: Ledger, ended: list[LedgerEntry], verb: Literal["stopped", "rejected"], command: CommentCommand
) -> LedgerUpdate:
    stop = Stop(verb, command.by, command.argument, command.at, command.comment)
    return _cancel_entries(replace(ledger, stop=stop), ended, verb, command.by, command.argument)


def stop_late_result(task_id: str, ledger: Ledger, stop: Stop) -> LedgerUpdate:
    """Cancel a task that has passed, or come to wait, without having seen that it was stopped."""
    unaware = [each for each in ledger.entries if each.task == task_id and each.state in ("success", "waiting")]
    return _cancel_entries(ledger, unaware, stop.verb, stop.by, stop.reason)


def supersede(head: str, ledger: Ledger) -> LedgerUpdate:
    stale = [each for each in ledger.entries if each.is_open and each.head != head]
    return _cancel_entries(ledger, stale, "superseded", head[:7])


def _cancel_entries(ledger: Ledger, ended: list[LedgerEntry], verb: _Verb, who: str, reason: str = "") -> LedgerUpdate:
    by = f"{verb} by {who}"
    summary = shorten(f"{by}: {reason}" if reason else by, 160)
    entries = (replace(each, state="cancelled", summary=summary) if each in ended else each for each in ledger.entries)
    cancellations = tuple(TaskCancellation(each.task, verb, who, reason) for each in ended)
    return LedgerUpdate(replace(ledger, entries=tuple(entries)), cancellations)
