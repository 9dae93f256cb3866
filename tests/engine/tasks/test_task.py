import itertools

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orch_ci.engine.tasks.definition import Definition, Options, StageOutline
from orch_ci.engine.tasks.record import encode_event
from orch_ci.engine.tasks.states import TRANSITIONS, IllegalTransitionError
from orch_ci.engine.tasks.task import Event, apply, replay
from orch_ci.outcomes import Usage
from orch_ci.routing.route import Requirements
from orch_ci.routing.work import Overrides

DEFINITION = Definition(
    fingerprint="",
    started_at="",
    description="",
    request=None,
    base="base",
    head="head",
    start="head",
    commits=1,
    overrides=Overrides(),
    options=Options(),
    route=None,
    demands=Requirements(),
    stages=(StageOutline("a", "run", None, ()), StageOutline("b", "run", None, ())),
    max_retries=3,
)
# Written out apart from the table in the code, which this holds to the documented machine.
ENDS = {"success", "cancelled", "dead_letter"}
PATHS = (
    "pending classified routed running stage_done running",
    "stage_done success",
    "running failed retrying running",
    "failed dead_letter",
)
ALLOWED = {pair for path in map(str.split, PATHS) for pair in itertools.pairwise(path)}
CHOICES = {
    "stage": [None, None, "a", "b", "unknown"],
    "state": sorted({*TRANSITIONS["task"], *TRANSITIONS["stage"]} - {"cancelled"}) * 4 + ["cancelled"],
    "cause": ["", 'é"\n\u2028'],
    "commit": [None, None, "c1"],
    "usage": [None, Usage(1, 2, 3, 0.1)],
    "seconds": [0.0, 0.1],
    "reset": [None, "round", "rerun", "interrupted"],
}


def is_documented(before, after, waited_in):
    if before in ENDS:
        return False
    if before == "waiting":
        return after in (waited_in, "cancelled")
    return (before, after) in ALLOWED or after in ("waiting", "cancelled")


@given(st.randoms(use_true_random=True))
def test_random_events_make_no_illegal_transition_and_the_log_replays_to_the_same_state(chance):
    events = [Event(**{field: chance.choice(values) for field, values in CHOICES.items()}) for _ in range(150)]
    task, log, waited_in = replay(DEFINITION, ()), [], None
    for event in events:
        if event.stage is None and not is_documented(task.state, event.state, waited_in):
            with pytest.raises(IllegalTransitionError):
                apply(task, event)
            continue
        try:
            after = apply(task, event)
        except IllegalTransitionError:
            assert event.stage, "a documented transition was refused"
            continue
        assert task.state not in ENDS
        waited_in = task.state if event.stage is None and event.state == "waiting" else waited_in
        task = after
        log.append(encode_event(event))
    assert replay(DEFINITION, msgspec.json.Decoder(Event).decode_lines("\n".join(log))) == task
