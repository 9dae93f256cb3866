"""A bare repository in GitHub's place, and the checkouts and events that its jobs get."""

import json
from itertools import count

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
        origin.git("config", "uploadpack.allowFilter", "true")
        repo.git("remote", "add", "origin", origin.root.as_uri())
        return origin

    def propose(self, repo, number, base="main"):
        """Give the clone's HEAD the references of a pull request, and no branch."""
        repo.git("push", "--quiet", "--force", "origin", f"HEAD:refs/pull/{number}/head")
        head = self.git("rev-parse", f"refs/pull/{number}/head")
        tree = self.git("merge-tree", "--write-tree", base, head)
        merge = self.git("commit-tree", "-p", base, "-p", head, "-m", f"Merge {head} into {base}", tree)
        self.git("update-ref", f"refs/pull/{number}/merge", merge)
        return head

    def checkout(self, reference="main"):
        """As actions/checkout makes it: one commit, and no other branch."""
        job = Repo.create(self.root.parent / f"job-{next(_numbers)}")
        job.git("remote", "add", "origin", self.root.as_uri())
        job.git("fetch", "--quiet", "--no-tags", "--depth=1", "origin", self.git("rev-parse", reference))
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
