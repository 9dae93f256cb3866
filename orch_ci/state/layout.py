"""Where a task's files lie in the record.

Both trees fan out, so that no folder, and so no commit, grows with the number of tasks.
"""

import re

README = """\
# The orch-ci record

What was run on each change and request, and why. orch-ci writes this; an edit by hand damages it.

- `tasks/A/B/task-AB….md` is a task's page, filed under the first two characters of its id.
- The folder beside it has the task's definition, its event log, and its stages' results.
- `dead-letters/` has a page for each task that gave up and has not been tried again.
- `started/` lists the tasks by the time at which they began, in UTC.
"""
TASKS, STARTED = "tasks", "started"


def shard(start: str) -> str:
    """The deepest folder that holds every id which begins like this."""
    known = re.match(r"task-([a-z0-9]{0,2})", start)
    return "/".join([TASKS, *(known[1] if known else "")])


def page_path(task_id: str) -> str:
    return f"{shard(task_id)}/{task_id}.md"


def file_path(task_id: str, name: str) -> str:
    return f"{shard(task_id)}/{task_id}/{name}"


def dead_letter_path(task_id: str) -> str:
    return f"dead-letters/dead-letter-{task_id}.md"


def started_path(task_id: str, started_at: str) -> str:
    day, _, time = started_at.rstrip("Z").partition("T")
    return "/".join([STARTED, *day.rsplit("-", 1), *time.split(":")]) + f"_{task_id}"


def started_id(path: str) -> str:
    return path.rpartition("_")[2]
