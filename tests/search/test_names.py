import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone

from fewer.errors import InputError
from fewer.search import SEARCHES, Filter, HillClimbing, Sequential, from_name, parse


@pytest.mark.parametrize("name", SEARCHES)
def test_every_name_makes_a_search_of_that_name(name):
    assert clone(from_name(name)).name == name


@pytest.mark.parametrize(
    ("text", "stages"),
    [
        ("filter(forest, top=50), hill-climbing(iterations=500)", [Filter("forest", 50), HillClimbing(500)]),
        (" Hill_Climbing ( 9 , 1/p , ) ", [HillClimbing(9, "1/p")]),
        ("hill-climbing(mutation=(0.05, 1e-3))", [HillClimbing(mutation=(0.05, 0.001))]),
        ("""hill-climbing(start=[age, 'a, (b)', "3", 4])""", [HillClimbing(start=("age", "a, (b)", "3", 4))]),
        ("filter('mutual-information', 0.2)", [Filter("mutual-information", 0.2)]),
        (
            "backward(floating=true, early-dropping=0.5, lookahead=None)",
            [Sequential("backward", floating=True, early_dropping=0.5, lookahead=None)],
        ),
    ],
)
def test_reads_a_chain(text, stages):
    assert repr(parse(text)) == repr(stages)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected the name of a search"),
        ("genetc", "did you mean 'genetic'"),
        ("best", "choose from exhaustive, hill-climbing"),
        ("filter forward", "expected a comma but found 'forward'"),
        ("filter(forest", r"expected a comma or '\)' but found the end"),
        ("filter(top=)", "expected a value"),
        ("filter(top=3, forest)", "expected name=value"),
        ("filter(top=3, top=4)", "each parameter once"),
        ("filter(forest, method=mrmr)", "method twice"),
        ("filter(tp=3)", "did you mean 'top'"),
        ("filter(anova)", "'variance', 'correlation'"),
        ("filter(top=-1)", "top to be a whole number"),
        ("filter(mrmr, threshold=1)", "only ranks"),
        ("exhaustive(depth=3)", "it takes none"),
        ("forward(3)", "cannot place 3"),
        ("forward(floating=maybe)", "True or False"),
        ("hill-climbing(iterations=many)", "not 'many'"),
        ("hill-climbing(mutation=2)", "a chance such as"),
        ("hill-climbing(start=5)", "a share such as"),
        ("annealing(temperature=1, stop=2)", "below the temperature"),
        ("genetic(10, elites=10)", "fewer than the population"),
        ("elimination(step=1.5)", "a share below 1"),
        ("boruta(alpha=nan)", "alpha"),
    ],
)
def test_a_mistake_gets_one_line(text, message):
    with pytest.raises(InputError, match=message) as raised:
        parse(text)
    assert "\n" not in str(raised.value)


WORDS = [*SEARCHES, *"()[],='\" ", "top", "start", "mutation", "step", "1", "0.5", "none", "1/p", "inf", "(", ")"]


@settings(derandomize=True, deadline=None, max_examples=500)
@given(st.sampled_from(list(SEARCHES)), st.lists(st.sampled_from(WORDS), max_size=6))
def test_any_text_gives_searches_or_an_input_error(name, words):
    try:
        stages = parse(f"{name}({''.join(words)})")
    except InputError:
        return
    assert stages[0].name == name
