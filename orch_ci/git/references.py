"""Set and drop references of our own."""

from orch_ci.git.repository import Repository


def set_reference(repository: Repository, reference: str, commit: str) -> None:
    repository.git("update-ref", reference, commit)


def delete_reference(repository: Repository, reference: str) -> None:
    repository.git("update-ref", "-d", reference)


def references_below(repository: Repository, prefix: str) -> list[str]:
    return repository.text("for-each-ref", "--format=%(refname)", prefix).splitlines()


def expire_reflog(repository: Repository, reference: str) -> None:
    """So that the reference's past keeps no commit alive. One that has no log has nothing to expire."""
    repository.ask("reflog", "expire", "--expire=now", reference)
