import pytest
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.impute import SimpleImputer
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from fewer.models.fitter import Fitter
from fewer.running.fingerprint import fingerprint
from fewer.selection.posing import pose

X, y = make_classification(40, 5, random_state=0)

SCRIPTS = {
    "global": "PRICE = {0}\ndef scorer(model, X, y): return PRICE",
    "helper": "def price(): return {0}\ndef scorer(model, X, y): return price()",
    "captured dict": "scorer = (lambda prices: lambda model, X, y: prices['miss'])(dict(miss={0}))",
    "keyword default": "def scorer(model, X, y, *, price={0}): return price",
    "class code": "class Scorer:\n def __call__(self, model, X, y): return {0}\nscorer = Scorer()",
    "method": "class Prices:\n def of(self, model, X, y): return self.miss\np = Prices(); p.miss = {0}; scorer = p.of",
    "cycle": "PRICES = [{0}]; PRICES += [PRICES, PRICES]\ndef scorer(model, X, y): return PRICES[0]",
}


def digest(model=None, scoring=None):
    return fingerprint(Fitter(pose(GaussianNB() if model is None else model, X, y, scoring=scoring, seed=0)))


@pytest.mark.parametrize("script", SCRIPTS.values(), ids=SCRIPTS)
def test_an_edit_to_a_scorer_is_noticed(script):
    def with_price(price):
        namespace = {"__name__": "__main__"}
        exec(script.format(price), namespace)
        return digest(scoring=namespace["scorer"])

    assert with_price(1) == with_price(1) != with_price(2)


def test_a_parameter_deep_in_a_pipeline_is_noticed():
    def with_strategy(strategy):
        prepare = make_column_transformer((make_pipeline(SimpleImputer(strategy=strategy)), slice(None)))
        return digest(make_pipeline(prepare, GaussianNB()))

    assert with_strategy("mean") == with_strategy("mean") != with_strategy("median")
