"""A connection to SurrealDB: to a server, or to the engine embedded in this process."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from orch_ci.errors import OrchError, UnavailableError
from orch_ci.system.lock import locked
from orch_ci.wording import shorten

_EMBEDDED = "surrealkv://"
_SERVERS = ("ws://", "wss://", "http://", "https://")


class DatabaseRequiredError(UnavailableError):
    kind = "database_required"

    def __init__(self, message: str) -> None:
        super().__init__(f"DatabaseRequiredError: {message}")


class RefusedError(DatabaseRequiredError):
    """The database answered, and did not carry out the query."""

    def __init__(self, reason: str) -> None:
        self.reason = reason
        super().__init__(f"SurrealDB refused a query: {shorten(reason, 200)}. Put that right, then run this again.")


class Database:
    def __init__(self, url: str) -> None:
        if not url.startswith((_EMBEDDED, *_SERVERS)) or url == _EMBEDDED:
            raise DatabaseRequiredError(
                "state.store is surrealdb, and SURREAL_URL names no database. "
                "Set it to ws://HOST:PORT, http://HOST:PORT or surrealkv://FOLDER."
            )
        self._folder = Path(url.removeprefix(_EMBEDDED)).absolute() if url.startswith(_EMBEDDED) else None
        self._url = f"{_EMBEDDED}{self._folder}" if self._folder else url
        self._connection: Any = None
        self._sizes: Mapping[Path, int] = {}

    def query(self, statements: str, **values: Any) -> list[Any]:
        """Each statement's result. ``statements`` is always a constant: all else goes in as a bound value."""
        with self._failing_clearly(), self._in_turn():
            self._connection = self._connection or self._connect()
            # Plain query() would hide an error in any statement but the first.
            reply = self._connection.query_raw(statements, values)
        if "error" in reply:
            raise RefusedError(str(reply["error"].get("message")))
        errors = [str(each["result"]) for each in reply["result"] if each["status"] != "OK"]
        if errors:  # The other statements of a failed transaction only say that it failed.
            raise RefusedError(next((error for error in errors if "not executed" not in error), errors[-1]))
        return [each["result"] for each in reply["result"]]

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            with suppress(NotImplementedError, OSError):  # Over HTTP there is nothing to close.
                connection.close()

    def _connect(self) -> Any:
        try:
            from surrealdb import Surreal
        except ImportError:
            raise DatabaseRequiredError(
                "state.store is surrealdb, and its package is missing. Run: pip install 'orch-ci[surrealdb]'"
            ) from None
        connection: Any = Surreal(self._url)
        if self._folder:
            connection.connect()
        elif user := os.environ.get("SURREAL_USER"):
            connection.signin({"username": user, "password": os.environ.get("SURREAL_PASS", "")})
        elif token := os.environ.get("SURREAL_TOKEN"):
            connection.authenticate(token)
        connection.use(os.environ.get("SURREAL_NAMESPACE") or "orch_ci", os.environ.get("SURREAL_DATABASE") or "record")
        return connection

    @contextmanager
    def _in_turn(self) -> Iterator[None]:
        """The embedded engine reads its files once, and knows of no other process: open it anew after one wrote."""
        if not self._folder:
            yield
            return
        self._folder.mkdir(parents=True, exist_ok=True)
        with locked(self._folder):
            if _sizes(self._folder) != self._sizes:
                self.close()
            yield
            self._sizes = _sizes(self._folder)

    @contextmanager
    def _failing_clearly(self) -> Iterator[None]:
        try:
            yield
        except OrchError:
            raise
        except Exception as error:  # The package lets those of its sockets, HTTP client and engine through.
            self._connection = None
            place = self._folder or urlsplit(self._url).netloc.rpartition("@")[2]
            reason = shorten(str(error).replace(self._url, str(place)), 200).rstrip(". ")
            raise DatabaseRequiredError(
                f"Cannot use SurrealDB at {place}: {reason}. Start it, or check SURREAL_URL and the sign-in."
            ) from None


def _sizes(folder: Path) -> dict[Path, int]:
    """The engine only ever appends, so these change with every write."""
    return {path: path.stat().st_size for path in folder.glob("*/*")}
