"""The record in SurrealDB. Rows are reached by key or by range of keys, so no query scans a table."""

from collections.abc import Collection, Iterator
from typing import Any

from orch_ci.state.database import Database, RefusedError
from orch_ci.state.store import EVENTS, Dossier, Entry, OvertakenError

_APPEND = """
BEGIN;
FOR $entry IN $entries {
    LET $task = type::thing('workflow_state', $entry.task_id);
    IF ($task.events ?? 0) != $entry.seen { THROW 'overtaken' };
    UPSERT $task SET events = $entry.events, page = $entry.page, started = started ?? $entry.started;
    IF $entry.seen = 0 { UPSERT type::thing('started', $entry.started) SET task_id = $entry.task_id };
    FOR $file IN $entry.files {
        UPSERT type::thing($file.kept_in, [$entry.task_id, $file.name]) SET name = $file.name, text = $file.text;
    };
    FOR $letter IN $entry.dead_letters {
        UPDATE type::thing('workflow_state', $letter.task_id) SET dead_letter = $letter.text;
    };
};
COMMIT;
"""
_REMOVE = """
BEGIN;
FOR $task_id IN $task_ids {
    LET $task = type::thing('workflow_state', $task_id);
    IF $task.started { DELETE type::thing('started', $task.started) };
    DELETE $task, phase_outputs:[$task_id, NONE]..[$task_id, ..], logs:[$task_id, NONE]..[$task_id, ..];
};
COMMIT;
"""
_DOSSIER = """
BEGIN;
SELECT page, dead_letter FROM type::thing('workflow_state', $task_id);
SELECT name, text FROM phase_outputs:[$task_id, NONE]..[$task_id, ..], logs:[$task_id, NONE]..[$task_id, ..];
COMMIT;
"""
_FILE = "SELECT VALUE text FROM type::thing($kept_in, [$task_id, $name])"
_PAGES = "SELECT page, dead_letter FROM type::thing('workflow_state', $task_id)"
_IDS = "SELECT VALUE record::id(id) FROM type::thing('workflow_state', $first..$beyond)"
_NEWEST = "SELECT record::id(id) AS key, task_id FROM type::thing('started', $first..$beyond) LIMIT 100"

_BEYOND = "~"  # It sorts after every character of a key.
_COUNTDOWN = str.maketrans("0123456789", "9876543210")  # Keys are read only upwards, and the newest must come first.


class SurrealStore:
    def __init__(self, url: str) -> None:
        self._database = Database(url)
        self._database.query("RETURN true")  # Unreachable must be known before any stage runs.

    def append(self, *entries: Entry) -> None:
        while True:
            try:
                self._database.query(_APPEND, entries=[self._row(entry) for entry in entries])
                return
            except RefusedError as error:
                if error.reason.endswith("overtaken"):
                    raise OvertakenError from None
                if "can be retried" not in error.reason:
                    raise

    def remove(self, task_ids: Collection[str]) -> None:
        self._database.query(_REMOVE, task_ids=list(task_ids))

    def refresh(self) -> None:
        pass

    def forget_history(self) -> None:
        pass

    def read(self, task_id: str, name: str) -> str | None:
        (texts,) = self._database.query(_FILE, kept_in=_table(name), task_id=task_id, name=name)
        return next(iter(texts), None)

    def page(self, task_id: str) -> str | None:
        return self._pages(task_id).get("page")

    def dead_letter(self, task_id: str) -> str | None:
        return self._pages(task_id).get("dead_letter")

    def dossier(self, task_id: str) -> Dossier:
        pages, files = self._database.query(_DOSSIER, task_id=task_id)
        return Dossier(task_id, dict(sorted((file["name"], file["text"]) for file in files)), **next(iter(pages), {}))

    def ids(self, start: str) -> list[str]:
        (found,) = self._database.query(_IDS, first=_storable(start), beyond=_storable(start) + _BEYOND)
        return list(found)

    def newest_first(self) -> Iterator[str]:
        first = ""
        while rows := self._database.query(_NEWEST, first=first, beyond=_BEYOND)[0]:
            yield from (row["task_id"] for row in rows)
            first = rows[-1]["key"] + " "

    def close(self) -> None:
        self._database.close()

    def _pages(self, task_id: str) -> dict[str, str | None]:
        return next(iter(self._database.query(_PAGES, task_id=task_id)[0]), {})

    def _row(self, entry: Entry) -> dict[str, Any]:
        files = entry.files_after(self.read(entry.task_id, EVENTS) or "")
        return {
            "task_id": entry.task_id,
            "started": f"{entry.started_at.translate(_COUNTDOWN)}_{entry.task_id}",
            "seen": entry.seen,
            "events": entry.seen + len(entry.events),
            "page": _storable(entry.page),
            "files": [{"kept_in": _table(name), "name": name, "text": _storable(text)} for name, text in files.items()],
            "dead_letters": [
                {"task_id": task_id, "text": text and _storable(text)} for task_id, text in entry.dead_letters.items()
            ],
        }


def _table(name: str) -> str:
    return "logs" if name == EVENTS or name.startswith("logs/") else "phase_outputs"


def _storable(text: str) -> str:
    """The engine takes a string with a NUL in it, and can then never give it back."""
    return text.replace("\0", "\N{REPLACEMENT CHARACTER}")
