"""Rebuild danger-model.json from the "tuning" projects of benchmarks/security-fixes.csv. It needs scikit-learn.

\b
python -m scripts.build_danger_model CLONES

CLONES is a folder that holds a clone of each repository, named OWNER+NAME.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import click
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from benchmarks.security_cases import as_written, history, listed_fixes, open_clone, ordinary, undone
from orch_ci.config.models.danger_rules import MODEL_FILE
from orch_ci.config.models.table import bundled_table
from orch_ci.git.change import Commit
from orch_ci.routing.classifier import Classifier
from orch_ci.routing.danger import features
from orch_ci.routing.danger.finder import DangerFinder, weigh
from orch_ci.routing.danger.signs import signs_in

# A small commit that says one of these is taken for a fix too, though a less certain one than an advisory's.
SAYS_SO = (
    r"\b(CVE-[0-9]|GHSA-|XSS|CSRF|SSRF|XXE|ReDoS|vulnerabilit|security (fix|issue|hole|bug|problem)"
    r"|(SQL|command|shell|header|code) injection|(path|directory) traversal|open redirect"
    r"|(buffer|heap|integer) over(flow|run|read)|denial of service|timing attack|smuggling|privilege escalation)"
)
MOST_THAT_SAY_SO = 120
MOST_FILES_IF_IT_SAYS_SO = 6
WEIGHT_OF_LISTED_FIX = 4
FEWEST_PROJECTS = 8  # A feature that fewer have is their jargon.
REGULARISATION = 0.1
UNIT = 1000
# The share of ordinary commits that each set of weights may add to those that get the security reviewer anyway.
SHARES = {"opens_a_hole": 0.011, "closes_a_hole": 0.024}
FINDER, CLASSIFIER = DangerFinder(bundled_table()), Classifier(bundled_table())


@dataclass(frozen=True)
class Case:
    project: str
    is_fix: bool
    weight: float
    files: list[features.Features]
    is_found_anyway: bool


def cases_of(project: str, commit: Commit, *, is_fix: bool, weight: float) -> dict[str, Case]:
    """Return the commit as each set of weights sees it."""
    assert commit.diff
    edits, tests = FINDER.read(commit.diff)
    signed = [(edit, signs) for edit in edits if (signs := list(signs_in(edit)))]
    files = [features.of_edit(edit, signs) for edit, signs in signed]
    by_rule = any(sign.is_enough for _, signs in signed for sign in signs)
    by_table = "security" in CLASSIFIER.each([Commit(commit.sha, commit.message, commit.files)])[0].detected
    around = {
        "opens_a_hole": features.of_change_opening_a_hole(tests),
        "closes_a_hole": features.of_change_closing_a_hole(commit.message, edits, tests),
    }
    return {
        name: Case(project, is_fix, weight, [file | more for file in files], by_rule or by_table)
        for name, more in around.items()
    }


def read_project(clones: Path, project: str, fixes: list[str]) -> Iterator[tuple[str, Case]]:
    clone = open_clone(clones, project)
    saying = [sha for sha in history(clone, "-E", "-i", f"--grep={SAYS_SO}") if sha not in fixes][:MOST_THAT_SAY_SO]
    for commit in as_written(clone, ordinary(clone, fixes)):
        yield from cases_of(project, commit, is_fix=False, weight=1).items()
    for name, read in (("opens_a_hole", undone), ("closes_a_hole", as_written)):
        for commit in read(clone, fixes):
            yield name, cases_of(project, commit, is_fix=True, weight=WEIGHT_OF_LISTED_FIX)[name]
        for commit in read(clone, saying):
            if commit.diff and len(FINDER.read(commit.diff).edits) <= MOST_FILES_IF_IT_SAYS_SO:
                yield name, cases_of(project, commit, is_fix=True, weight=1)[name]


def fit(cases: list[Case], share: float) -> dict[str, int]:
    """Fit a logistic regression over files, then move its threshold to 0."""
    projects = defaultdict(set)
    for case in cases:
        for name in set[str]().union(*case.files):
            projects[name].add(case.project)
    rows, labels, importance = [], [], []
    for case in cases:
        for file in case.files:
            rows.append({name: degree for name, degree in file.items() if len(projects[name]) >= FEWEST_PROJECTS})
            labels.append(case.is_fix)
            # One file of a fix may be the whole of it, but every file of an ordinary commit is ordinary.
            importance.append(case.weight / len(case.files) ** (1 if case.is_fix else 0.5))
    columns = DictVectorizer()
    fitted = LogisticRegression(C=REGULARISATION, max_iter=200).fit(columns.fit_transform(rows), labels, importance)
    weights = {name: round(UNIT * each) for name, each in zip(columns.feature_names_, fitted.coef_[0], strict=True)}

    usual = [case for case in cases if not case.is_fix]
    open_cases = [case for case in usual if case.files and not case.is_found_anyway]
    scores = sorted((max(weigh(weights, file) for file in case.files) for case in open_cases), reverse=True)
    weights["file"] -= scores[round(share * len(usual))]  # Every file has this feature.
    return {name: weight for name, weight in weights.items() if weight}


@click.command(help=__doc__)
@click.argument("clones", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(clones: Path) -> None:
    cases = defaultdict(list)
    with click.progressbar(listed_fixes("tuning").items()) as projects:
        for project, fixes in projects:
            for name, case in read_project(clones, project, fixes):
                cases[name].append(case)
    model = {name: fit(cases[name], share) for name, share in SHARES.items()}
    MODEL_FILE.write_text(json.dumps(model, indent=0, sort_keys=True) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
