"""A bare repository in GitHub's place, and the checkouts and events that its jobs get."""

import json
from contextlib import suppress
from functools import cached_property
from itertools import count

import git

from tests.support.repo import Repo

NO_COMMIT = "0" * 40
REPOSITORY = "acme/shop"
_numbers = count(1)


class Origin(Repo):
    @classmethod
    def of(cls, repo):
        """With ``repo`` as a clone of it."""
        repo.git("clone", "--quiet", "--bare", ".", "../origin.git")
        origin = cls(repo.root.parent / "origin.git").with_identity()
        origin.add_git_settings("[uploadpack]\nallowFilter = true\n")
        origin.become_origin_of(repo)
        return origin

    def become_origin_of(self, repo):
        fetch = "+refs/heads/*:refs/remotes/origin/*"
        repo.add_git_settings(f'[remote "origin"]\nurl = {self.root.as_uri()}\nfetch = {fetch}\n')

    def tip(self, name):
        """As git rev-parse gives it. That of a branch or a full reference is read from the files, which is quicker."""
        for reference in (name, f"refs/heads/{name}"):
            with suppress(ValueError):
                return git.SymbolicReference.dereference_recursive(self._files, reference)
        return self.git("rev-parse", name)

    @cached_property
    def _files(self):
        return git.Repo(self.root)

    def propose(self, repo, number, base="main"):
        """Give the clone's HEAD the references of a pull request, and no branch."""
        repo.git("push", "--quiet", "--force", "origin", f"HEAD:refs/pull/{number}/head")
        head = self.tip(f"refs/pull/{number}/head")
        tree = self.git("merge-tree", "--write-tree", base, head)
        merge = self.git("commit-tree", "-p", base, "-p", head, "-m", f"Merge {head} into {base}", tree)
        self.git("update-ref", f"refs/pull/{number}/merge", merge)
        return head

    def checkout(self, reference="main"):
        """As actions/checkout makes it: one commit, and no other branch."""
        job = Repo.create(self.root.parent / f"job-{next(_numbers)}")
        self.become_origin_of(job)
        job.git("fetch", "--quiet", "--no-tags", "--depth=1", "origin", self.tip(reference))
        job.git("checkout", "--quiet", "--detach", "FETCH_HEAD")
        return job


def event(job, name, payload, run_id=None):
    """The variables of a job that this event has started."""
    file = job.root.with_suffix(".event.json")
    file.write_text(json.dumps({"repository": {"full_name": REPOSITORY, "default_branch": "main"}} | payload))
    return {
        "CI": "true",
        "GITHUB_ACTIONS": "true",
        "GITHUB_EVENT_NAME": name,
        "GITHUB_EVENT_PATH": str(file),
        "GITHUB_REPOSITORY": REPOSITORY,
        "GITHUB_RUN_ID": str(run_id or next(_numbers)),
        "GITHUB_SHA": job.git("rev-parse", "HEAD"),
        "GITHUB_WORKSPACE": str(job.root),
    }
