"""Replay every log, and compare the outcome with the pages that are stored."""

from contextlib import suppress
from itertools import zip_longest

from orch_ci.engine.tasks.record import DamagedTaskError
from orch_ci.engine.upkeep.copies import examine
from orch_ci.engine.upkeep.tally import Tally
from orch_ci.state.store import OvertakenError, OwnStore
from orch_ci.wording import shorten


def verify(store: OwnStore, *, repair: bool = False) -> Tally:
    """``repair`` writes a wrong page anew. A log has nothing to be restored from."""
    tally, listed = Tally(), set(store.newest_first())
    for task_id in sorted({*listed, *store.ids("task-")}):
        with tally.past_damage(task_id):
            stored = store.dossier(task_id)
            copy = examine(stored)
            if task_id not in listed and task_id not in store.newest_first():  # It may have begun a moment ago.
                raise DamagedTaskError(f"{task_id} is missing from started/, so status omits it", "Restore that folder")
            wrong = _difference("page", stored.page, copy.dossier.page) or _difference(
                "dead letter", stored.dead_letter, copy.dossier.dead_letter
            )
            if wrong:
                if not repair or not (entry := copy.entry_onto(stored)):
                    raise DamagedTaskError(f"{task_id}: {wrong}", "Write it anew with orch-ci state verify --repair")
                with suppress(OvertakenError):  # Then its runner has just written a new one.
                    store.append(entry)
                tally.warn(f"{task_id}: {wrong}. It has been written anew.")
            tally.verified.append(task_id)
    return tally


def _difference(what: str, stored: str | None, replayed: str | None) -> str | None:
    if stored == replayed:
        return None
    if stored is None:
        return f"its {what} is missing"
    lines = enumerate(zip_longest(stored.split("\n"), (replayed or "").split("\n")), 1)
    number, found, due = next((number, found, due) for number, (found, due) in lines if found != due)
    return f"line {number} of its {what} is {shorten(found or '', 60)!r}, and its log gives {shorten(due or '', 60)!r}"
