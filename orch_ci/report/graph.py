"""A task's stages as a Mermaid flowchart."""

import re

from orch_ci.engine.tasks.results import StageResult, TaskResult
from orch_ci.report.stages import shown_stages
from orch_ci.wording import shorten

_MOST_NODES, _MOST_EDGES = 100, 400  # GitHub draws no more than 500 edges, and nobody reads that many.
# With a colour for the text too, so that both of GitHub's themes show it.
_STYLES = {
    "passed": ("✓", "fill:#dafbe1,stroke:#1a7f37,color:#1f2328"),
    "failed": ("✗", "fill:#ffebe9,stroke:#cf222e,color:#1f2328"),
    "warned": ("!", "fill:#fff8c5,stroke:#9a6700,color:#1f2328"),
    "open": ("…", "fill:#ddf4ff,stroke:#0969da,color:#1f2328"),
    "unrun": ("–", "fill:#f6f8fa,stroke:#8c959f,color:#59636e,stroke-dasharray:3"),
}
_BY_STATE = {"success": "passed", "failed": "failed", "running": "open", "retrying": "open", "waiting": "open"}


def stage_graph(task: TaskResult) -> str | None:
    """Draw the stages, or return None if there are too many. The first node is the pipeline."""
    stages = shown_stages(task.stages)
    nodes = {stage.id: f"s{number}" for number, stage in enumerate(stages)}
    edges = [
        f"  {source} --> {nodes[stage.id]}"
        for stage in stages
        for source in [nodes[need] for need in stage.needs if need in nodes] or ["start"]
    ]
    if len(nodes) > _MOST_NODES or len(edges) > _MOST_EDGES:
        return None
    looks = {stage.id: _style_name(stage) for stage in stages}
    return "\n".join(
        [
            "flowchart LR",
            f'  start(["{_text(task.pipeline or "checks only")}"])',
            *(f'  {nodes[name]}["{_STYLES[look][0]} {_text(name)}"]:::{look}' for name, look in looks.items()),
            *edges,
            *(f"  classDef {look} {style}" for look, (_, style) in _STYLES.items() if look in looks.values()),
        ]
    )


def _style_name(stage: StageResult) -> str:
    return "warned" if stage.state == "success" and stage.warning else _BY_STATE.get(stage.state, "unrun")


def _text(name: str) -> str:
    """Escape a label as entities, since Mermaid reads quotes, brackets, HTML and Markdown in it."""
    return re.sub(r"[^A-Za-z0-9 -]", lambda match: f"#{ord(match[0])};", shorten(name, 60))
