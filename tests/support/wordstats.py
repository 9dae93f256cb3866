"""What a model would answer for examples/wordstats: one rejected plan, three tasks, and one round of fixes.

Run as a program, it is a command back end. It notes each call, and hangs in the one that $NOTES/hang names.
"""

import json
import os
import shutil
import sys
import time
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples/wordstats"


def task(number, name, title, needs=()):
    return {
        "id": f"T{number}",
        "title": title,
        "acceptance_criteria": [f"{title} works as PRODUCT.md shows"],
        "files_to_create": [f"wordstats/{name}.py"],
        "test_files": [f"tests/test_{name}.py"],
        "dependencies": list(needs),
    }


def test_file(module, function, *cases):
    checks = "".join(f"        self.assertEqual({function}({text!r}), {result!r})\n" for text, result in cases)
    head = f"import unittest\n\nfrom wordstats.{module} import {function}\n\n\n"
    return f"{head}class Test(unittest.TestCase):\n    def test_it(self):\n{checks}"


TASKS = [
    task(1, "counting", "Count the words"),
    task(2, "timing", "Estimate the reading time"),
    task(3, "report", "Report on a text", ["T1", "T2"]),
]
FIRST_PLAN = {"overview": "Only the counting.", "tasks": TASKS[:1]}
PLAN = {"overview": "Three small modules.", "architecture_notes": "Pure functions.", "tasks": TASKS}
REPORT = """from wordstats.counting import count_words
from wordstats.timing import reading_minutes


def report(text):
    word, times = max(count_words(text).items(), key=lambda item: item[1]{})
    return f"{{word}} ({{times}}), {{reading_minutes(text)}} min"
"""
EDITS = {
    "T1": {
        "wordstats/counting.py": "import re\nfrom collections import Counter\n\n\n"
        'def count_words(text):\n    return dict(Counter(re.findall(r"\\w+", text.lower())))\n',
        "tests/test_counting.py": test_file("counting", "count_words", ("A b a", {"a": 2, "b": 1})),
    },
    "T2": {
        "wordstats/timing.py": "def reading_minutes(text):\n    return -(-len(text.split()) // 200)\n",
        "tests/test_timing.py": test_file("timing", "reading_minutes", ("", 0), ("a", 1)),
    },
    "T3": {
        "wordstats/report.py": REPORT.format(""),
        "tests/test_report.py": test_file("report", "report", ("a a", "a (2), 1 min")),
    },
    "fix-1": {
        "wordstats/report.py": REPORT.format(', default=("-", 0)'),
        "tests/test_report.py": test_file("report", "report", ("a a", "a (2), 1 min"), ("", "- (0), 0 min")),
    },
}
APPROVAL = {"approved": True, "score": 8, "assessment": "Sound.", "issues": [], "blocking_issues": []}
INCOMPLETE = {
    **APPROVAL,
    "approved": False,
    "score": 3,
    "assessment": "Two features are missing.",
    "issues": [{"severity": "high", "area": "architecture", "description": "Nothing builds the report."}],
}
CRASHES = {
    **APPROVAL,
    "approved": False,
    "score": 5,
    "assessment": "It crashes.",
    "issues": [{"file": "wordstats/report.py", "line": 6, "severity": "high", "description": "An empty text raises."}],
}


def start_from_example(repo):
    shutil.copytree(EXAMPLE, repo.root, dirs_exist_ok=True)
    repo.git("add", ".")
    repo.commit("Describe the product")


def answer(stage, unit, prompt):
    if stage == "planning":
        return {"plan": PLAN if "Nothing builds the report" in prompt else FIRST_PLAN}
    if stage == "validation":
        return (
            APPROVAL if any("T3" in file.read_text() for file in Path(".orch-inputs").glob("input-*")) else INCOMPLETE
        )
    if stage == "verification":
        return APPROVAL if unit != "ciso" or "default" in Path("wordstats/report.py").read_text() else CRASHES
    for path, text in EDITS.get(unit, {}).items():
        Path(path).parent.mkdir(exist_ok=True)
        Path(path).write_text(text)
    return {"summary": f"Did {unit}."}


def play(notes):
    stage, unit, prompt = os.environ["ORCH_STAGE"], os.environ["ORCH_UNIT"], sys.stdin.read()
    call = f"{stage}:{unit}"
    (notes / f"prompt-{call}").write_text(prompt)
    if (notes / "hang").exists() and (notes / "hang").read_text() == call:
        (notes / "hang").rename(notes / "hanging")
        time.sleep(120)
    print(json.dumps({**answer(stage, unit, prompt), "usage": {"cost_usd": 0.01}}), "TASK_COMPLETE", sep="\n")
    with (notes / "calls").open("a") as calls:
        calls.write(f"{call}\n")


if __name__ == "__main__":
    play(Path(sys.argv[1]))
