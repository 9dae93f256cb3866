"""Which refusals of a diff still stand. Nothing here can pass work: at most it lets a reviewer be asked again."""

from collections.abc import Iterable

from orch_ci.engine.project import Project
from orch_ci.engine.reviews.history import PastReview, past_reviews
from orch_ci.outcomes import Judgement
from orch_ci.system.environment import in_ci


def standing(reviews: Iterable[PastReview]) -> list[PastReview]:
    """Return the refusals among these reviews, which are oldest first, that nothing later has lifted."""
    refusals: list[PastReview] = []
    for review in reviews:
        if review.is_waived or review.judgement.approved:
            refusals = [refusal for refusal in refusals if not _lifts(review, refusal)]
        else:
            refusals.append(review)
    return refusals


def recorded_refusals(project: Project, diff: str, *, but_task: str = "") -> list[Judgement]:
    """Return the standing refusals of the diff, from the record and from the bot's comment, oldest first."""
    policy, reviews = project.ci_policy, []
    if diff not in policy.overridden:
        reviews = [each for each in past_reviews(project, diff) if each.task_id != but_task]
    if in_ci():  # An approval that someone has won with --fresh counts on their own machine.
        reviews = [each for each in reviews if not each.judgement.approved]
    recorded = [refusal.judgement for refusal in standing(reviews)]
    known = {(each.task, each.roles) for each in recorded}  # The comment has only a short form of these.
    remembered = [each for each in policy.refusals if (each.task, each.roles) not in known]
    return [each for each in (*recorded, *remembered) if each.diff == diff]


def _lifts(review: PastReview, refusal: PastReview) -> bool:
    later, earlier = review.judgement, refusal.judgement
    if later.diff != earlier.diff or not set(later.roles) >= set(earlier.roles):
        return False
    if review.is_waived:  # A stage's own keys excuse that stage alone.
        return bool(review.event.decided_by) or review.event.stage == refusal.event.stage
    return later.task != earlier.task
