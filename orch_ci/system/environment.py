"""The environment variables that each kind of child process gets."""

import os
import re
from collections.abc import Iterable

from orch_ci.errors import BackendUnavailableError, UnavailableError

# Git sets these for a hook. They tie any git command to the hook's repository, wherever it is started.
_REPOSITORY_VARIABLES = frozenset(
    {
        "GIT_ALTERNATE_OBJECT_DIRECTORIES",
        "GIT_COMMON_DIR",
        "GIT_DIR",
        "GIT_INDEX_FILE",
        "GIT_OBJECT_DIRECTORY",
        "GIT_PREFIX",
        "GIT_WORK_TREE",
    }
)
_JOB_LIBRARY_PATH = "ORCH_CI_JOB_LIBRARY_PATH"  # What LD_LIBRARY_PATH was before the Action added to it.
_FORGE_TOKENS = frozenset(
    {
        "ACTIONS_ID_TOKEN_REQUEST_TOKEN",
        "ACTIONS_RUNTIME_TOKEN",
        "BITBUCKET_STEP_OIDC_TOKEN",
        "CI_BUILD_TOKEN",
        "CI_DEPENDENCY_PROXY_PASSWORD",
        "CI_DEPLOY_PASSWORD",
        "CI_JOB_JWT",
        "CI_JOB_JWT_V1",
        "CI_JOB_JWT_V2",
        "CI_JOB_TOKEN",
        "CI_REGISTRY_PASSWORD",
        "FORGEJO_TOKEN",
        "GH_ENTERPRISE_TOKEN",
        "GH_TOKEN",
        "GITEA_TOKEN",
        "GITHUB_ENTERPRISE_TOKEN",
        "GITHUB_TOKEN",
        "GITLAB_ACCESS_TOKEN",
        "GITLAB_TOKEN",
        "GL_TOKEN",
        "SYSTEM_ACCESSTOKEN",
    }
)
_LEAD_TO_FORGE_TOKENS = frozenset({"CI_REPOSITORY_URL", "CI_SERVER_TLS_KEY_FILE"})
_VENDOR_KEYS = frozenset(
    {
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
        "ANTHROPIC_CUSTOM_HEADERS",
        "ANTHROPIC_FOUNDRY_API_KEY",
        "AWS_BEARER_TOKEN_BEDROCK",
        "CLAUDE_CODE_OAUTH_TOKEN",
        "CODEX_API_KEY",
        "CURSOR_API_KEY",
        "GEMINI_API_KEY",
        "GOOGLE_API_KEY",
        "GOOGLE_GENERATIVE_AI_API_KEY",
        "OPENAI_API_KEY",
        "OPENROUTER_API_KEY",
    }
)
_BASICS = re.compile(
    r"PATH|HOME|USER|LOGNAME|SHELL|TERM|TZ|TMPDIR|LANG|LANGUAGE|LC_\w+|CI|VIRTUAL_ENV"
    r"|SSL_CERT_(FILE|DIR)|REQUESTS_CA_BUNDLE|NODE_EXTRA_CA_CERTS|(?i:(https?|no)_proxy)"
)


def in_ci() -> bool:
    return os.environ.get("CI", "").lower() not in {"", "0", "false", "no"}


def outside_hooks() -> dict[str, str]:
    """Return our environment without what git sets for a hook, or the Action for its own Python."""
    variables = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
    library_path = variables.pop(_JOB_LIBRARY_PATH, None)
    if library_path:
        variables["LD_LIBRARY_PATH"] = library_path
    elif library_path is not None:
        variables.pop("LD_LIBRARY_PATH", None)
    return variables


def _forge_credentials() -> frozenset[str]:
    names = _FORGE_TOKENS | _LEAD_TO_FORGE_TOKENS
    # GitLab's points at a file that holds the job's token. Elsewhere it is the user's own.
    return names | {"KUBECONFIG"} if os.environ.get("GITLAB_CI") else names


def asked_for(names: Iterable[str]) -> dict[str, str]:
    """Return the variables that a stage names under ``env``, withheld or not."""
    return {name: os.environ[name] for name in names if name in os.environ}


def for_project_code(backend_keys: Iterable[str]) -> dict[str, str]:
    """Return our environment without tokens and keys, since the command may run what an agent wrote."""
    withheld = _forge_credentials() | _VENDOR_KEYS | set(backend_keys)
    return {name: value for name, value in outside_hooks().items() if name not in withheld}


def is_basic(name: str) -> bool:
    """Say whether every process needs the variable, as it does a proxy's address even with a password in it."""
    return bool(_BASICS.fullmatch(name))


def held_credentials(backend_keys: Iterable[str]) -> list[str]:
    """Return the names of the variables that are set, and that the project's commands do not get."""
    given = for_project_code(backend_keys)
    return sorted(name for name, value in outside_hooks().items() if value and name not in given)


def model_keys(backend_keys: Iterable[str]) -> list[str]:
    """Return the names of the model API key variables that are set."""
    return sorted(name for name in _VENDOR_KEYS | set(backend_keys) if os.environ.get(name))


def for_backend(own: Iterable[str]) -> dict[str, str]:
    """Return the basic variables and the back end's own. The forge's token is withheld even if it is asked for."""
    wanted = set(own) - _forge_credentials()
    return {name: value for name, value in outside_hooks().items() if name in wanted or is_basic(name)}


def read_key(variable: str, backend: str) -> str:
    """Return the API key in the variable, without the newline that a pasted secret often has."""
    if not (key := for_backend([variable]).get(variable, "").strip()):
        raise BackendUnavailableError(backend, "has no key", f"Set {variable}.")
    if not (key.isascii() and key.isprintable()):
        raise UnavailableError(f"{variable} holds characters that no key has. Set it again.")
    return key


def key_names(backend_keys: Iterable[str]) -> frozenset[str]:
    """Return the variables that hold a forge's token or a model's key, whatever they are called."""
    return _FORGE_TOKENS | _VENDOR_KEYS | set(backend_keys)
