"""Find the repository's own files that a back end's command runs. They decide what a review says."""

import shlex
from collections.abc import Callable, Sequence

Locate = Callable[[str], str | None]  # Gives what to run in place of a path, or None if it is no file of ours.
# As "python -m" does, but from another folder than the current one.
_RUN_MODULE = "import sys; sys.path[0] = {root!r}; import runpy; runpy.run_module({module!r}, None, '__main__', True)"


def with_scripts(command: Sequence[str], locate: Locate) -> tuple[str, ...]:
    """Return the command with each script replaced: one of its words, a module after -m, or the start of a -c."""
    words: list[str] = []
    for word in command:
        flag = words[-1] if words else ""
        if flag == "-m" and (root := _import_root(word, locate)):
            words[-1:] = ["-c", _RUN_MODULE.format(root=root, module=word)]
        elif flag == "-c" and " " in word:
            words.append(_shell_line(word, locate))
        else:
            words.append(locate(word) or word)
    return tuple(words)


def scripts_in(command: Sequence[str], is_file: Callable[[str], bool]) -> list[str]:
    found = []

    def note(path: str) -> None:
        if is_file(path):
            found.append(path)

    with_scripts(command, note)
    return found


def _import_root(module: str, locate: Locate) -> str | None:
    for ending in (".py", "/__main__.py"):
        path = module.replace(".", "/") + ending
        if script := locate(path):
            return script.removesuffix(path)
    return None


def _shell_line(line: str, locate: Locate) -> str:
    """Replace the program and its first argument. A later word is more likely data, which must stay the change's."""
    words = line.split(" ", 2)
    for position, word in enumerate(words[:2]):
        if script := locate(word):
            words[position] = shlex.quote(script)
    return " ".join(words)
