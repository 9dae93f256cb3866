"""List each value of a configuration, with the file and line that it comes from."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any

import msgspec
from msgspec import Struct

from orch_ci.bundled import DEFAULTS, bundled_data
from orch_ci.config.defaults import bundled_pipeline_names
from orch_ci.config.document import Document, Where, read_document
from orch_ci.config.files import SourceFile
from orch_ci.config.loading import read_documents
from orch_ci.config.models.configuration import Configuration
from orch_ci.config.models.pipeline import included_files
from orch_ci.config.models.settings import long_form
from orch_ci.config.overlay import MISSING, Layer, Overlay, value_at
from orch_ci.config.validators.schema import load_schema
from orch_ci.wording import without_credentials

DEFAULT = "(default)"


class Value(Struct, frozen=True):
    key: str
    value: Any
    file: str | None  # None, like the line, for a default that no file states.
    line: int | None

    @property
    def is_default(self) -> bool:
        return self.file is None or self.file.startswith(DEFAULT)


def values_in_effect(configuration: Configuration, files: Sequence[SourceFile]) -> Iterator[Value]:
    documents = read_documents(files)
    settings, table, skills = _default("orch-ci.yml"), _default("routing-table.yml"), _default("skills.yml")
    yield from _values(
        "settings",
        msgspec.to_builtins(configuration.settings),
        [Layer(settings, long_form(settings.data)), *documents.settings.layers],
    )
    rules = _known(documents.table.data or table.data, load_schema("routing-table"))
    yield from _values("routing-table", rules, [Layer(table, table.data), *documents.table.layers])
    yield from _removed_types(rules, documents.table.layers)
    if only_for_changes := configuration.table.only_for_changes:
        yield Value("routing-table.only_for_changes", only_for_changes, None, None)
    yield from _values(
        "skills", msgspec.to_builtins(configuration.skills), [Layer(skills, skills.data), *documents.skills.layers]
    )
    for name in configuration.pipeline_names:
        if name in documents.pipelines or name in bundled_pipeline_names():
            yield from _pipeline_values(name, documents.pipelines)


@cache
def _default(name: str) -> Document:
    document = read_document(f"{DEFAULT} {name}", (DEFAULTS / name).read_bytes())
    document.data = bundled_data(name)  # The very objects that were merged, by which their file is known.
    return document


def _values(section: str, data: dict[str, Any], layers: list[Layer]) -> Iterator[Value]:
    overlay = Overlay("", data, layers=layers)
    for where, value in _leaves(data, ()):
        if value == {} and len(where) == 1:  # A section with nothing in it.
            continue
        key = ".".join(map(str, (section, *where)))
        layer, place = overlay.origin(where)
        if value_at(layer.data, place) is not MISSING:
            shown = without_credentials(value) if isinstance(value, str) else value
            yield Value(key, shown, layer.document.file, layer.document.position(place, key=True)[0])
        elif value not in (None, (), [], {}):
            yield Value(key, value, None, None)


def _removed_types(rules: dict[str, Any], layers: Sequence[Layer]) -> Iterator[Value]:
    """Yield a null for each type that a file has taken out, from the last file that does."""
    removed_by = {where: layer.document for layer in layers for where in layer.document.nulls}
    for where, document in removed_by.items():
        if where[:-1] == ("classification", "task_types") and value_at(rules, where) is MISSING:
            key = ".".join(map(str, ("routing-table", *where)))
            yield Value(key, None, document.file, document.position(where, key=True)[0])


def _pipeline_values(name: str, own: Mapping[str, Document]) -> Iterator[Value]:
    """Yield the keys of the pipeline and of its stages. A stage's key comes from the last file that gives it."""
    defaults = {each: _default(f"pipelines/{each}.yml") for each in bundled_pipeline_names()}
    by_data = {id(document.data): document for document in (*defaults.values(), *own.values())}
    top, schema = own.get(name) or defaults[name], load_schema("pipeline")
    keys = {key: value for key, value in top.data.items() if key != "stages"}
    yield from _values(f"pipelines.{name}", _known(keys, schema), [Layer(top, top.data)])
    stages: dict[str, dict[str, Value]] = {}
    for data in included_files(top.data, {each: document.data for each, document in own.items()}):
        document = by_data[id(data)]
        for position, stage in enumerate(data.get("stages", ())):
            for key, value in _known(stage, schema["properties"]["stages"]["items"]).items():
                line = document.position(("stages", position, key), key=True)[0]
                found = Value(f"pipelines.{name}.stages.{stage['id']}.{key}", value, document.file, line)
                if key != "id":
                    stages.setdefault(stage["id"], {})[key] = found
    for values in stages.values():
        yield from values.values()


def _known(data: Any, schema: dict[str, Any]) -> Any:
    """Leave out the keys that the schema lacks, since they have no effect. Lists stay as they are."""
    if not isinstance(data, dict):
        return data
    if "properties" in schema:
        known = schema["properties"]
        return {key: _known(value, known[key]) for key, value in data.items() if key in known}
    return {key: _known(value, schema.get("additionalProperties", {})) for key, value in data.items()}


def _leaves(data: Any, where: Where) -> Iterator[tuple[Where, Any]]:
    if data and isinstance(data, dict):
        for key, value in data.items():
            yield from _leaves(value, (*where, key))
    elif data and isinstance(data, list) and isinstance(data[0], dict):
        for position, entry in enumerate(data):
            yield from _leaves(entry, (*where, position))
    else:
        yield where, data
