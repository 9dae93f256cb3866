"""Find a repository, and run git in it."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from io import BytesIO
from pathlib import Path
from typing import IO, Any

from msgspec import Struct

from orch_ci.errors import UnavailableError
from orch_ci.git.job_token import as_variables, token_header
from orch_ci.git.object_reader import ObjectReader
from orch_ci.system.environment import outside_hooks
from orch_ci.values import replace

# Our plumbing starts none of the user's hooks or helpers, and works on whole, plain indexes.
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "core.untrackedCache=false",
    "core.warnAmbiguousRefs=false",  # Or git tries every name, even an id, as six kinds of reference.
    "diff.suppressBlankEmpty=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "i18n.logOutputEncoding=UTF-8",
    "submodule.recurse=false",
)
_GIT = ("git", "--no-optional-locks", *(part for setting in _SETTINGS for part in ("-c", setting)))
_BARE = ("--bare", "-c", "core.bare=true")
_PLAIN_NAME = re.compile(r"[\w./-]+")
_CHUNK_BYTES = 64 * 1024
OWN_IDENTITY = {"NAME": "orch-ci", "EMAIL": "orch-ci@localhost"}


class NoRepositoryError(UnavailableError):
    pass


class GitError(UnavailableError):
    def __init__(self, command: str, stderr: bytes) -> None:
        lines = stderr.decode(errors="replace").strip().splitlines() or ["no reason given"]
        complaint = next((line for line in lines if line.startswith(("fatal:", "error:"))), lines[-1])
        self.reason = complaint.removeprefix("fatal: ").removeprefix("error: ").rstrip(". ")
        # Git refuses a repository that another user owns, and prints the command that allows it.
        self.cure = next((line.strip() for line in lines if "--add safe.directory" in line), "")
        advice = f"If you trust it, run: {self.cure}" if self.cure else "Put that right, then run this again."
        super().__init__(f"git {command} failed: {self.reason}. {advice}")


def _log(*words: str) -> None:
    """Log a line. Nobody can be listening before ``logging`` is imported, and the commit hook has no time for that."""
    if "logging" in sys.modules:
        import logging
        import shlex

        logging.getLogger(__name__).debug("git %s", shlex.join(words))


def start_git(args: tuple[str, ...], cwd: Path, env: Mapping[str, str], **pipes: Any) -> "subprocess.Popen[bytes]":
    environment = {**outside_hooks(), "LC_ALL": "C", "GIT_TERMINAL_PROMPT": "0", **env}
    _log(*args)
    try:
        # In its own session, git finishes and removes its lock files even when our process group is killed.
        return subprocess.Popen(
            [*_GIT, *args], cwd=cwd, env=environment, stdout=subprocess.PIPE, start_new_session=True, **pipes
        )
    except FileNotFoundError:
        missing = "git is not on PATH. Install it" if cwd.is_dir() else f"{cwd} is not a folder. Check the path"
        raise UnavailableError(f"{missing}, then run this again.") from None


def run_git(*args: str, cwd: Path, env: Mapping[str, str] | None = None, stdin: bytes = b"") -> bytes:
    with start_git(args, cwd, env or {}, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        stdout, stderr = process.communicate(stdin)
    _log("exited", "with", str(process.returncode))
    if process.returncode:
        raise GitError(_command_in(args), stderr)
    return stdout


def _command_in(args: Sequence[str]) -> str:
    return next((word for word in args if not word.startswith("-") and "=" not in word), args[0])


def _locate(directory: Path) -> bytes:
    places = ("--show-toplevel", "--git-dir", "--git-common-dir")
    asked = ("rev-parse", "--path-format=absolute", *places, "--show-object-format")
    try:
        return run_git(*asked, cwd=directory)
    except GitError as error:
        root = _job_checkout(directory) if error.cure else None
        if not root:
            raise
        return run_git(*asked, cwd=root, env={"GIT_DIR": str(root / ".git"), "GIT_WORK_TREE": str(root)})


def _job_checkout(directory: Path) -> Path | None:
    """Return the CI job's checkout that the directory is in. In a container it is another user's, yet the job's own."""
    from orch_ci.system.ci_event import job_folder

    workspace, directory = job_folder(), directory.resolve()
    for folder in (directory, *directory.parents):
        if workspace and folder.is_relative_to(workspace) and (folder / ".git").exists():
            return folder
    return None


class GitSetting(Struct, frozen=True):
    scope: str  # Such as "global" or "local".
    origin: str  # Such as "file:.git/config".
    name: str
    value: str


class Repository(Struct, frozen=True, dict=True):
    root: Path
    git_dir: Path
    common_dir: Path  # What the worktrees of one repository share: objects, refs and configuration.
    index: Path
    object_format: str  # sha1 or sha256

    @classmethod
    def find(cls, directory: Path) -> "Repository":
        try:
            *places, object_format = _locate(directory).splitlines()
        except GitError as error:
            if "not a git repository" not in error.reason and "work tree" not in error.reason:
                raise
            raise NoRepositoryError(
                f"{directory.resolve()} is not in a git checkout. Go to one, or name one with orch-ci -C DIR."
            ) from None
        root, git_dir, common_dir = (Path(os.fsdecode(place)) for place in places)
        # Under "git commit -a" a hook gets a temporary index. It is ours to read only if it is this repository's.
        hook_index = root / os.environ.get("GIT_INDEX_FILE", "")
        index = hook_index if hook_index.parent == git_dir else git_dir / "index"
        return cls(root, git_dir, common_dir, index, object_format.decode())

    def git(self, *args: str, env: Mapping[str, str] | None = None, stdin: bytes = b"") -> bytes:
        return run_git(*args, cwd=self.root, env={**self._location_variables, **(env or {})}, stdin=stdin)

    def text(self, *args: str, env: Mapping[str, str] | None = None, stdin: bytes = b"") -> str:
        return self.git(*args, env=env, stdin=stdin).decode(errors="replace").rstrip("\n")

    def ask(self, *args: str) -> str | None:
        """Return git's output, or None if the command fails."""
        try:
            return self.text(*args)
        except GitError:
            return None

    def rows(self, *args: str) -> list[str]:
        """Return the lines of git's output. ``str.splitlines`` would also break inside some branches' names."""
        return [row.decode(errors="replace") for row in self.git(*args).splitlines()]

    def lines(self, *args: str, stdin: bytes = b"") -> Iterator[bytes]:
        """Yield git's output line by line, so that it may be of any size."""
        with self._output(args, stdin, self._location_variables) as output:
            yield from output

    def bare_chunks(self, *args: str, stdin: bytes = b"") -> Iterator[bytes]:
        """Yield git's output in pieces of one size. Git runs as in a bare repository, so it reads no .gitattributes."""
        with self._output((*_BARE, *args), stdin, self._bare_location) as output:
            while chunk := output.read(_CHUNK_BYTES):
                yield chunk

    def first_bare_bytes(self, *args: str, size: int) -> bytes:
        """Return the start of what ``bare_chunks`` would yield. This is quicker, as it makes no temporary files."""
        pipes = {"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        with start_git((*_BARE, *args), self.root, self._bare_location, **pipes) as process:
            start = (process.stdout or BytesIO()).read(size)
            if len(start) < size:
                stderr = process.communicate()[1]
                if process.returncode:
                    raise GitError(_command_in(args), stderr)
        return start

    @contextmanager
    def _output(self, args: tuple[str, ...], stdin: bytes, env: Mapping[str, str]) -> Iterator[IO[bytes]]:
        from tempfile import TemporaryFile

        # Files, since git would block on a second pipe that nobody serves while we read the first.
        with TemporaryFile() as given, TemporaryFile() as stderr:
            given.write(stdin)
            given.seek(0)
            with start_git(args, self.root, {**env, "GIT_FLUSH": "0"}, stdin=given, stderr=stderr) as process:
                yield process.stdout or BytesIO()
            _log("exited", "with", str(process.returncode))
            if process.returncode:
                stderr.seek(0)
                raise GitError(_command_in(args), stderr.read())

    def with_files(self, root: Path, index: Path) -> "Repository":
        """Return this repository with another folder and index. It starts no process for what we have read."""
        view = replace(self, root=root, index=index)
        vars(view).update(object_variables=self.object_variables, objects=self.objects)
        return view

    @contextmanager
    def temporary_index(self) -> Iterator["Repository"]:
        """Yield this repository with an empty index in place of the user's."""
        from orch_ci.system.temporary_folders import temporary_folder

        with temporary_folder() as folder:
            yield self.with_files(self.root, folder / "index")

    def resolve(self, revision: str) -> str | None:
        """Return the id of the commit that this revision names, if there is one."""
        if revision in self._known_commits:
            return self._known_commits[revision]
        named: str | None = revision
        if not _PLAIN_NAME.fullmatch(revision):  # The reader would miss history that was fetched after it started.
            named = self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", revision)
        found = self.objects.read(f"{named}^{{commit}}") if named else None
        commit = found.id if found else None
        if commit:
            self._known_commits[commit] = commit
        if commit and revision == "HEAD":
            self._known_commits[revision] = commit
        return commit

    @cached_property
    def _known_commits(self) -> dict[str, str]:
        """The ids that have been found, and HEAD: one command works on one commit, whatever the user does meanwhile."""
        return {}

    def may_have_reference(self, reference: str) -> bool:
        """Return False if the files show that there is no such reference, so that git need not be started."""
        keeps_files = (self.common_dir / "refs/heads").is_dir()  # Beside a reftable, git puts a file there.
        if not keeps_files or os.path.isfile(self.common_dir / reference):
            return True
        with suppress(FileNotFoundError):
            return os.fsencode(f" {reference}\n") in (self.common_dir / "packed-refs").read_bytes()
        return False

    @cached_property
    def settings(self) -> list[GitSetting]:
        """Return git's whole configuration, as it was when first asked for."""
        asked = ("config", "--list", "--show-scope", "--show-origin", "-z")
        fields = os.fsdecode(run_git(*asked, cwd=self.root, env={"GIT_DIR": str(self.git_dir)})).split("\0")
        settings = []
        for scope, origin, setting in zip(fields[::3], fields[1::3], fields[2::3], strict=False):
            name, has_value, value = setting.partition("\n")
            settings.append(GitSetting(scope, origin, name, value if has_value else "true"))
        return settings

    def values_of(self, setting: str) -> list[str]:
        """Return every value of a setting that may be given several times, such as ``remote.origin.fetch``."""
        return [each.value for each in self.settings if each.name == setting]

    @property
    def remotes(self) -> dict[str, str]:
        """Return each remote's address, by its name."""
        urls = (each for each in self.settings if each.name.startswith("remote.") and each.name.endswith(".url"))
        return {each.name.removeprefix("remote.").removesuffix(".url"): each.value for each in urls}

    @cached_property
    def objects(self) -> ObjectReader:
        """Return the reader of objects. In a name like ``commit:path``, it follows links."""
        pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        args = ("cat-file", "--batch", "--follow-symlinks")
        return ObjectReader(partial(start_git, args, self.root, self.object_variables, **pipes))

    def blob(self, name: str) -> bytes:
        return self._content("blob", name)

    def commit_text(self, name: str) -> str:
        """Return the commit as git stores it: its headers, an empty line, and its message."""
        return self._content("commit", name).decode(errors="replace").rstrip("\n")

    def _content(self, kind: str, name: str) -> bytes:
        found = self.objects.read(name)
        if found and found.kind == kind:
            return found.content
        return self.git("cat-file", kind, name)  # The reader does not say what is wrong, and this does.

    def ref_names(self) -> list[str]:
        return self.rows("for-each-ref", "--format=%(refname:short)")

    @cached_property
    def current_branch(self) -> str | None:
        reference = self.ask("symbolic-ref", "--quiet", "HEAD")
        return reference and reference.removeprefix("refs/heads/")

    @cached_property
    def left_out(self) -> frozenset[str]:
        """Return the tracked paths that a sparse checkout does not put on disk."""
        if not (self.git_dir / "info/sparse-checkout").exists():
            return frozenset()
        rows = self.text("ls-files", "-t", "-z").split("\0")
        return frozenset(row.removeprefix("S ") for row in rows if row.startswith("S "))

    @cached_property
    def empty_tree(self) -> str:
        import hashlib

        return hashlib.new(self.object_format, b"tree 0\0", usedforsecurity=False).hexdigest()

    def init_compatible(self, folder: Path, *flags: str) -> None:
        """Create a repository that can share our objects, and that keeps its references in plain files."""
        flags = ("--quiet", "--template=", f"--object-format={self.object_format}", *flags)
        run_git("init", *flags, str(folder), cwd=self.root, env={"GIT_DEFAULT_REF_FORMAT": "files"})

    def head_or_empty_tree(self) -> str:
        return self.resolve("HEAD") or self.empty_tree

    def shallow_commits(self) -> set[str]:
        """Return the commits whose parents a shallow clone lacks. A full clone has none."""
        listing = self.common_dir / "shallow"
        return set(listing.read_text("ascii").split()) if listing.exists() else set()

    @property
    def own_folder(self) -> Path:
        """Return the folder for what stays on this machine, such as locks and full logs."""
        return self.common_dir / "orch-ci"

    def token_setting(self) -> list[tuple[str, str]]:
        """Return the setting that signs git in with the job's token, unless the checkout has its own."""
        header = token_header()
        if header and any(re.fullmatch(r"http\..*extraheader", each.name) for each in self.settings):
            return []
        return header

    @cached_property
    def object_variables(self) -> dict[str, str]:
        """Return what git needs to read objects. In a partial clone, any command may fetch one by itself."""
        return {"GIT_DIR": str(self.git_dir), **as_variables(self.token_setting())}

    @property
    def _location_variables(self) -> dict[str, str]:
        return {**self._bare_location, "GIT_WORK_TREE": str(self.root)}

    @property
    def _bare_location(self) -> dict[str, str]:
        return {**self.object_variables, "GIT_INDEX_FILE": str(self.index)}
