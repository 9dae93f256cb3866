"""What ``doctor`` prints."""

from orch_ci.diagnosis import Diagnosis
from orch_ci.report.style import paint
from orch_ci.wording import series, shorten

_MARKS = {
    "ok": ("✓", "success"),
    "off": ("–", "dim"),
    "warning": ("!", "warning"),
    "missing": ("✗", "failed"),
    "invalid": ("✗", "failed"),
}


def diagnosis_text(diagnosis: Diagnosis) -> str:
    width = max(len(item.name) for item in diagnosis.items)
    lines = []
    for item in diagnosis.items:
        lines.append(
            f"{paint(*_MARKS[item.state])} {paint(item.name.ljust(width))}  {paint(shorten(item.detail, 200))}"
        )
        if item.next_step:
            lines.append(f"  {'':{width}}  {paint(item.next_step, 'dim')}")
    faulty = [item.name for item in diagnosis.items if item.state in ("missing", "invalid")]
    verdict = f"To put right: {series(faulty)}." if faulty else "Ready. Keys are looked for, and not tried."
    return "\n".join([*lines, "", paint(verdict)])
