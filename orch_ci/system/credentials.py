"""Recognise credentials by their shape.

Only shapes that their issuers made recognisable count. Entropy and keyword heuristics fire on hashes,
fixtures and lock files so often that a team would learn to ignore the check.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib import import_module

PRIVATE_KEY = "Private Key"

_DETECTORS = {
    "aws": "AWSKeyDetector",
    "azure_storage_key": "AzureStorageKeyDetector",
    "github_token": "GitHubTokenDetector",
    "gitlab_token": "GitLabTokenDetector",
    "pypi_token": "PypiTokenDetector",
    "sendgrid": "SendGridDetector",
    "slack": "SlackDetector",
    "square_oauth": "SquareOAuthDetector",
    "stripe": "StripeDetector",
}
# Shapes that detect-secrets lacks, or matches too loosely: it takes a key's header alone for a key.
_OWN_SHAPES = (
    ("Anthropic API Key", r"sk-ant-[a-z]+\d\d-[\w-]{32,}"),
    ("AWS Secret Key", r"(?i:aws_secret_access_key)[\"']?\s?[=:]\s?[\"']?[A-Za-z0-9/+]{40}\b"),
    ("GitHub Token", r"github_pat_\w{60,}"),
    ("Google API Key", r"AIza[\w-]{35}(?![\w-])"),
    ("Hugging Face Token", r"hf_[A-Za-z]{34}\b"),
    ("npm Token", r"npm_[A-Za-z0-9]{36}\b"),
    ("OpenAI API Key", r"sk-(?:(?:proj|svcacct|admin)-[\w-]{40,}|[A-Za-z0-9]{20}T3BlbkFJ[A-Za-z0-9]{20})"),
    (
        PRIVATE_KEY,
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
        r"(?:[^-]|-(?!-)){0,200}?[A-Za-z0-9+/]{40}(?:[^-]{0,8000}-----END|[A-Za-z0-9+/=\s]*)",
    ),
)
_PLACEHOLDER = re.compile(r"EXAMPLE|(?i:x{8}|your[_-]|placeholder)|0{12}")


@dataclass(frozen=True)
class Credential:
    kind: str
    start: int
    end: int


@cache
def _shapes() -> list[tuple[str, re.Pattern[str]]]:
    shapes = [(kind, re.compile(pattern)) for kind, pattern in _OWN_SHAPES]
    for module, name in _DETECTORS.items():
        detector = getattr(import_module(f"detect_secrets.plugins.{module}"), name)
        shapes += [(detector.secret_type, pattern) for pattern in detector.denylist]
    return shapes


def find_credentials(text: str) -> Iterator[Credential]:
    for kind, pattern in _shapes():
        for match in pattern.finditer(text):
            if not _inside_a_word(text, match.start()) and not _PLACEHOLDER.search(match[0]):
                yield Credential(kind, *match.span())


def _inside_a_word(text: str, start: int) -> bool:
    """Enough base64 holds any short prefix by chance. An escape such as ``\\n`` is no part of a word."""
    return text[start].isalnum() and text[start - 1 : start].isalnum() and text[start - 2 : start - 1] != "\\"
