"""A task's ready units, as the matrix of a GitHub Actions job."""

import json
from collections.abc import Iterable


def matrix_json(task_id: str, units: Iterable[str]) -> str:
    return json.dumps({"include": [{"task": task_id, "unit": unit} for unit in units]})
