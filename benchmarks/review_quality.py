"""The precision, recall and cost of a back end's reviews, over 50 public pull requests with known faults.

CLONE is a clone of withmartian/code-review-benchmark, and SETTINGS an orch-ci.yml that defines the back ends. The pull
requests are fetched from GitHub, with GITHUB_TOKEN if it is set. Each is one task, under the settings' budget.

\b
python -m benchmarks.review_quality CLONE SETTINGS --backend claude --judge claude --first 5
"""

import json
import os
import shutil
import subprocess
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import httpx
import msgspec
import yaml

from benchmarks.measuring import ORCH_CI
from benchmarks.review_set import PullRequest, pull_requests
from orch_ci.agents.backend import Backend, Call
from orch_ci.agents.replies import read_reply
from orch_ci.agents.roles import RoleBackends
from orch_ci.agents.similarity import alike_pairs, one_to_one
from orch_ci.bundled import bundled_data
from orch_ci.config.models.settings import build_settings, long_form
from orch_ci.outcomes import Finding, StageError, Usage
from orch_ci.report.findings import group_findings
from orch_ci.system.process import Capture, Deadline

PIPELINE = {"stages": [{"id": "review", "agent": "senior-dev", "mode": "plan", "inputs": ["code_changes"]}]}
QUESTION = """Below are the known faults of a pull request, and what a reviewer found. Which findings describe which
faults, in whatever words? Answer with one JSON object, whose `matches` is a list of [fault's number, finding's number].
"""
JUDGE_SECONDS, JUDGE_DOLLARS = 300, 1.0


@dataclass(frozen=True)
class Score:
    faults: int = 0
    faults_found: int = 0
    findings: int = 0
    right_findings: int = 0
    usage: Usage = Usage()
    unanswered: int = 0

    def __add__(self, other: "Score") -> "Score":
        return Score(*(mine + theirs for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True)))

    def __str__(self) -> str:
        text = (
            f"precision {share(self.right_findings, self.findings)}, recall {share(self.faults_found, self.faults)}, "
            f"{self.usage.cost_text or '$0.00'}, calls: {self.usage.agent_calls}"
        )
        return f"{text}, reviews with no answer: {self.unanswered}" if self.unanswered else text


def share(some: int, whole: int) -> str:
    return f"{some / whole:.0%} ({some} of {whole})" if whole else "unknown (0 of 0)"


@click.command(help=__doc__)
@click.argument("clone", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("settings", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--backend", required=True, help="The back end that reviews.")
@click.option("--judge", help="The back end that matches findings with faults. Without it the matcher does.")
@click.option("--first", type=click.IntRange(1), help="Stop after so many pull requests.")
@click.option("--api", default="https://api.github.com", help="Where to look the pull requests up.")
def main(clone: Path, settings: Path, backend: str, judge: str | None, first: int | None, api: str) -> None:
    own = build_settings(bundled_data("orch-ci.yml"), long_form(yaml.safe_load(settings.read_bytes()) or {}))
    judging = RoleBackends(own, Path.cwd(), judge).backend(judge) if judge else None
    token = os.environ.get("GITHUB_TOKEN")
    github = httpx.Client(base_url=api, headers={"authorization": f"Bearer {token}"} if token else {}, timeout=60)
    pulls, scores = pull_requests(clone)[:first], []
    for pull in pulls:
        with TemporaryDirectory() as folder:
            try:
                check_out(pull, github, Path(folder, "code"))
            except (httpx.HTTPError, subprocess.CalledProcessError) as error:
                click.echo(f"{pull.url}  left out, since it cannot be fetched: {error}")
                continue
            scores.append(review(pull, Path(folder), settings, backend, judging))
        click.echo(f"{pull.url}  {scores[-1]}")
    if not scores:
        raise click.ClickException("No pull request could be fetched.")
    click.echo(f"\n{backend}, on {len(scores)} of {len(pulls)} pull requests: {sum(scores, Score())}")
    click.echo(f"Judged by {judge}, whose cost is not counted." if judge else "Judged by words, so both are too low.")


def check_out(pull: PullRequest, github: httpx.Client, folder: Path) -> None:
    """Make a repository whose last commit is the whole pull request, with its title and description."""

    def git(*args: str, text: str = "") -> str:
        command = ["git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com", *args]
        return subprocess.run(
            command, cwd=folder, input=text, check=True, capture_output=True, text=True
        ).stdout.strip()

    owner, name, _, number = pull.url.split("/")[-4:]
    about = github.get(f"/repos/{owner}/{name}/pulls/{number}", follow_redirects=True).raise_for_status().json()
    base, head = about["base"], about["head"]["sha"]
    compared = github.get(f"/repos/{base['repo']['full_name']}/compare/{base['sha']}...{head}", params={"per_page": 1})
    fork_point = compared.raise_for_status().json()["merge_base_commit"]["sha"]
    folder.mkdir()
    git("init", "--initial-branch=main")
    git("fetch", "--depth=1", "--", base["repo"]["clone_url"], fork_point, head)
    start = git("commit-tree", f"{fork_point}^{{tree}}", text="Before")
    git(
        "reset",
        "--hard",
        git("commit-tree", f"{head}^{{tree}}", "-p", start, text=f"{pull.title}\n\n{about['body'] or ''}"),
    )


def review(pull: PullRequest, folder: Path, settings: Path, backend: str, judge: Backend | None) -> Score:
    """Score the findings that a person would be shown. A review with no answer has found nothing."""
    rules = folder / "rules"
    (rules / "pipelines").mkdir(parents=True)
    (rules / "pipelines/benchmark.yml").write_text(yaml.safe_dump(PIPELINE), encoding="utf-8")
    shutil.copy(settings, rules / "orch-ci.yml")
    flags = ["--commit=HEAD", "--pipeline=benchmark", f"--backend={backend}", f"--config={rules}", "--format=json"]
    done = subprocess.run(
        [ORCH_CI, "run", "--autonomous", *flags], cwd=folder / "code", capture_output=True, check=False
    )
    task = json.loads(done.stdout)
    if "error" in task:
        raise click.ClickException(task["error"]["message"])
    found = msgspec.convert(task["findings"], list[Finding])
    shown = [each for each in found if each.rule == "review" and not (each.folded or each.refutation)]
    findings = [same[0].message for same in group_findings(shown)]
    matches = list(one_to_one(alike_pairs(pull.faults, findings)).items())
    if judge and findings:
        matches = judged(judge, pull.faults, findings, folder)
    return Score(
        faults=len(pull.faults),
        faults_found=len({fault for fault, _ in matches}),
        findings=len(findings),
        right_findings=len({finding for _, finding in matches}),
        usage=msgspec.convert(task["usage"], Usage),
        unanswered=int(not any("approved" in stage["outputs"] for stage in task["stages"])),
    )


def judged(judge: Backend, faults: Sequence[str], findings: Sequence[str], folder: Path) -> list[tuple[int, int]]:
    prompt, empty, scratch = folder / "judge.md", folder / "empty", folder / "scratch"
    numbered = {"faults": dict(enumerate(faults)), "findings": dict(enumerate(findings))}
    prompt.write_text(f"{QUESTION}\n{json.dumps(numbered, indent=1)}\n", encoding="utf-8")
    scratch.mkdir()
    subprocess.run(["git", "init", "--quiet", empty], check=True)
    pair = {"type": "array", "items": {"type": "integer"}}
    schema = {"type": "object", "properties": {"matches": {"type": "array", "items": pair}}, "required": ["matches"]}
    deadline = Deadline(JUDGE_SECONDS, time.monotonic(), threading.Event())
    call = Call("judge", "judge", "plan", prompt, empty, {}, deadline, Capture(), scratch, (), schema, JUDGE_DOLLARS)
    try:
        said = read_reply(judge.ask(call).text, ["matches"], reviews=False).outputs.get("matches")
        matches = msgspec.convert(said, list[tuple[int, int]], strict=False)
    except (StageError, msgspec.ValidationError) as error:
        raise click.ClickException(f"The judge gave no answer that can be read: {error}") from None
    return [
        (fault, finding)
        for fault, finding in matches
        if fault in numbered["faults"] and finding in numbered["findings"]
    ]


if __name__ == "__main__":
    main()
