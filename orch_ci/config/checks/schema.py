"""Hold a document to its JSON Schema."""

from orch_ci.config.checks.conformance import conforms, load_schema
from orch_ci.config.document import Document


def hold_to_schema(document: Document, name: str) -> None:
    """Report every fault, then drop the values at fault, so that the later checks can read the rest."""
    if not conforms(document.data, load_schema(name)):
        from orch_ci.config.checks.schema_faults import report_faults

        report_faults(document, name)
