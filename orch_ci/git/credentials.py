"""Find the credentials that git's configuration holds, as a CI job's checkout leaves them there."""

import os
import re
from pathlib import Path

from msgspec import Struct

from orch_ci.git.repository import Repository

# In a setting's name, a line break and its value: a header, a token, or an HTTP address with a password or a token.
_CREDENTIAL = re.compile(r"\A.*(extraheader|token|pass|password)\n.|https?://([^/@\s]*:[^/@\s]+|[^/@\s]{20,})@", re.I)


class GitFiles(Struct):
    with_credentials: dict[Path, str] = {}  # Each with its scope, such as "global".
    users_own: set[Path] = set()  # Git stops if it cannot read one of these.


def read_git_files(repository: Repository) -> GitFiles:
    """Sort the files of git's configuration, with those that they include or name."""
    files = GitFiles()
    for setting in repository.settings:
        file = repository.root / setting.origin.removeprefix("file:")
        if setting.origin.startswith("file:") and _CREDENTIAL.search(f"{setting.name}\n{setting.value}"):
            files.with_credentials[file] = setting.scope
        if setting.scope == "global":
            files.users_own.add(file)
            if setting.name in ("core.excludesfile", "core.attributesfile", "include.path"):
                files.users_own.add(file.parent / os.path.expanduser(setting.value))
    return files


def variables_with_credentials() -> set[str]:
    """Return the variables that give git its settings, if any of those settings holds a credential."""
    names = {name for name in os.environ if re.match(r"GIT_CONFIG_(COUNT|KEY|VALUE|PARAMETERS)", name)}
    settings = [os.environ.get("GIT_CONFIG_PARAMETERS", "").replace("=", "\n").replace("'", "")]
    for name in names:
        settings.append(f"{os.environ[name]}\n{os.environ.get(name.replace('_KEY_', '_VALUE_'), '')}")
    return names if any(map(_CREDENTIAL.search, settings)) else set()


def submodule_settings(git_dir: Path) -> list[Path]:
    """Return the configuration files of submodules, each of which gets the checkout's credential too."""
    found = []
    for folder, folders, files in os.walk(git_dir / "modules"):
        if "HEAD" in files:
            folders[:] = {"modules"}.intersection(folders)
            found.append(Path(folder, "config"))
    return found
