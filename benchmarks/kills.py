"""Kill runs with SIGKILL at random moments, resume them, and compare each with a run that was left alone.

python benchmarks/kills.py [--runs 500] [--seed 1] [--workers 2]
"""

import argparse
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

# An edit, two stages side by side, a retry, a round of feedback and a review. Each start leaves a line in a trace.
PIPELINE = """\
stages:
  - {id: plan, run: 'echo plan >> "$TRACE"; echo "{\\"plan\\": 1}" > "$ORCH_OUTPUT"', outputs: [plan]}
  - {id: implement, agent: senior-dev, inputs: [plan], outputs: [code_changes]}
  - {id: flaky, run: 'echo flaky >> "$TRACE"; [ "$ORCH_ATTEMPT" != 1 ] || exit 75'}
  - id: tests
    needs: [implement]
    run: 'echo tests >> "$TRACE"; grep -q 2 round'
    feedback_loop: {target_stage: implement}
  - {id: review, agent: ciso, needs: [flaky, tests]}
"""
SETTINGS = """\
retry: {backoff: {base_ms: 10}}
agents: {default: scripted}
backends:
  scripted:
    env: [TRACE]
    command:
      - sh
      - -c
      - |
        echo $ORCH_STAGE >> "$TRACE"
        [ $ORCH_MODE = plan ] || echo $ORCH_ATTEMPT > round
        echo '{"approved": true}'
"""
RUN = ("run", "--autonomous", "--pipeline", "own", "--format", "json", "Fix it")


class Trial:
    def __init__(self, folder):
        self.root, self.trace, self.temporary = folder / "repo", folder / "trace", folder / "tmp"
        self.temporary.mkdir()
        (self.root / "configurations/pipelines").mkdir(parents=True)
        (self.root / "configurations/pipelines/own.yml").write_text(PIPELINE)
        (self.root / "configurations/orch-ci.yml").write_text(SETTINGS)
        self.trace.touch()
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "TMPDIR": str(self.temporary),
            "TRACE": str(self.trace),
        }
        self.git("init", "--quiet")
        self.git("add", ".")
        self.git("-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "--message", "Start")

    def git(self, *args):
        return subprocess.run(["git", *args], cwd=self.root, env=self.env, capture_output=True, text=True).stdout

    def start(self, *args):
        command, pipe = [sys.executable, "-m", "orch_ci", *args], subprocess.PIPE
        return subprocess.Popen(command, cwd=self.root, env=self.env, stdout=pipe, stderr=pipe, start_new_session=True)

    def finish(self, *args):
        process = self.start(*args)
        stdout, _ = process.communicate(timeout=300)
        return process.returncode, stdout

    def events(self):
        """The id of the one task, if it has been made, and its log."""
        for path in self.git("ls-tree", "-r", "--name-only", "orch-ci/state").splitlines():
            if path.endswith("/events.jsonl"):
                return path.split("/")[-2], list(
                    map(json.loads, self.git("show", f"orch-ci/state:{path}").splitlines())
                )
        return None, []

    def outcome(self, output):
        task = json.loads(output)
        stages = [(each["id"], each["state"], each["attempts"], each["outputs"]) for each in task.get("stages", ())]
        return (
            task.get("state"),
            task.get("retry_count"),
            stages,
            self.git("log", "--format=%T %s", task.get("branch") or "-0"),
        )

    def leftovers(self):
        locks = (self.root / ".git").rglob("*.lock")
        processes = [
            each
            for each in psutil.process_iter(["environ"])
            if (each.info["environ"] or {}).get("TRACE") == str(self.trace)
        ]
        worktrees = self.git("worktree", "list").splitlines()[1:]
        return [
            *self.temporary.iterdir(),
            *(self.root / ".git/orch-ci/logs").rglob("scratch"),
            *locks,
            *worktrees,
            *processes,
        ]


def unbroken():
    """The outcome, how often each stage starts, and when the record begins and the run ends."""
    with tempfile.TemporaryDirectory() as folder:
        trial, began = Trial(Path(folder)), time.monotonic()
        process = trial.start(*RUN)
        while not (trial.root / ".git/refs/heads/orch-ci/state").exists() and process.poll() is None:
            time.sleep(0.005)
        recorded = time.monotonic()
        outcome = trial.outcome(process.communicate()[0])
        assert outcome[0] == "success", outcome
        return outcome, Counter(trial.trace.read_text().split()), recorded - began, time.monotonic() - recorded


def killed(chance, reference):
    """Where the kill fell, and what is wrong after resuming."""
    outcome, starts, start_up, length = reference
    with tempfile.TemporaryDirectory() as folder:
        trial = Trial(Path(folder))
        process = trial.start(*RUN)
        # Start-up is over half of this short run, and holds nothing to lose. One kill in ten falls there.
        while chance >= 0.1 and not (trial.root / ".git/refs/heads/orch-ci/state").exists() and process.poll() is None:
            time.sleep(0.005)
        time.sleep(start_up * chance * 10 if chance < 0.1 else length * (chance - 0.1))
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
        task_id, before = trial.events()
        _, output = trial.finish(*(("resume", task_id, "--format", "json") if task_id else RUN))
        last = {event.get("stage"): event["state"] for event in before}
        cut_off = Counter(event["stage"] for event in trial.events()[1] if event.get("reset") == "interrupted")
        faults = {
            "another outcome": trial.outcome(output) != outcome,
            "a finished stage ran again": Counter(trial.trace.read_text().split()) - starts - cut_off,
            "state verify failed": trial.finish("state", "verify")[0],
            "something was left": trial.leftovers(),
        }
        where = "before the record" if not task_id else "after the end" if last[None] == "success" else "mid-run"
        return where, {fault: evidence for fault, evidence in faults.items() if evidence}


def measure(runs, seed, workers=1):
    reference, chances = unbroken(), random.Random(seed)
    with ThreadPoolExecutor(workers) as pool:
        return list(pool.map(lambda chance: killed(chance, reference), [chances.random() for _ in range(runs)]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("--runs", 500), ("--seed", 1), ("--workers", 2)):
        parser.add_argument(name, type=int, default=default)
    results = measure(**vars(parser.parse_args()))
    for where, number in Counter(where for where, _ in results).most_common():
        print(f"killed {where}: {number}")
    wrong = [faults for _, faults in results if faults]
    print(*wrong, f"{len(results) - len(wrong)} of {len(results)} ended as the unbroken run did", sep="\n")
    sys.exit(bool(wrong))
