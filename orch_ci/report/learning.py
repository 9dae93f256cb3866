"""What ``learn`` gained, as text."""

from orch_ci.report.style import paint
from orch_ci.routing.model.learning import Gain


def learning_text(gain: Gain, file: str) -> str:
    better = gain.accuracy_after > gain.accuracy_before
    advice = "Commit it." if better else "It did no better than the shipped model, so you may as well delete it."
    return "\n".join(
        [
            f"Accuracy on the newest {gain.held_back:,} of {gain.commits:,} commits, held back for the trial:",
            f"  before  {gain.accuracy_before:.1%}",
            f"  after   {gain.accuracy_after:.1%}",
            "",
            paint(f"Wrote {file}. {advice}"),
        ]
    )
