from orch_ci.markup import code, code_in_cell
from orch_ci.wording import as_sentence, did_you_mean


def test_a_suggestion_is_spelt_as_it_must_be_typed():
    assert as_sentence(did_you_mean("mybot", ["MyBot"])) == 'Did you mean "MyBot"? '


def test_a_pipe_is_escaped_only_in_a_table():
    assert (code("a | b"), code_in_cell("a | b")) == ("`a | b`", r"`a \| b`")
