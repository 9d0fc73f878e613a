import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fewer.display.advice import on_command_line, reworded


@pytest.mark.parametrize(
    ("written", "in_python"),
    [
        ("Use --drop to leave one out.", "Use `drop` to leave one out."),
        ("rerun with --drop to --drop 'a b'.", "rerun with drop=['to', 'a b']."),
        ("pass --size best or a larger size.", "pass size='best' or a larger size."),
        ("--repeats 3 would tell more; --repeats has no effect", "repeats=3 would tell more; `repeats` has no effect"),
        ("--metric log_loss overrides this.", "scoring='log_loss' overrides this."),
        ("use --date-order dmy, or --no-header.", "use reading={'date_order': 'dmy'}, or reading={'header': False}."),
        ("The target's '--time' isn't for --group 'x y'.", "The target's '--time' isn't for group='x y'."),
        ("--unknown and a--time stay", "--unknown and a--time stay"),
    ],
)
def test_flags_become_keywords_in_python_only(written, in_python):
    assert reworded(written, {"to", "a b"}) == in_python
    with on_command_line():
        assert reworded(written) == written


@pytest.mark.parametrize(
    ("written", "typed"),
    [
        (
            "max_loss is the tolerance of size='auto'; drop size=3.",
            "--max-loss is the tolerance of --size auto; drop --size 3.",
        ),
        ("'max_time' has a size; pass overwrite=True.", "'max_time' has a size; pass --overwrite."),
        ("Use engine='auto'. The cause: max_features=0", "Use --engine auto. The cause: max_features=0"),
    ],
)
def test_keywords_become_flags_on_the_command_line_only(written, typed):
    assert reworded(written) == written
    with on_command_line():
        assert reworded(written) == typed


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.lists(
        st.sampled_from(["--time", "max_loss", "'", '"', "\\", " ", ".", "x", "é", "cause: "]), min_size=1, max_size=6
    )
)
def test_a_users_text_is_never_rewritten(parts):
    name = "".join(parts)
    message = f"{name!r} is odd: rerun with --drop {shlex.quote(name)}."
    assert reworded(message, {name}) == f"{name!r} is odd: rerun with drop=[{name!r}]."
    with on_command_line():
        assert reworded(message, {name}) == message
