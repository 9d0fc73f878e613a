"""Made-up findings, so that drawing is tested without running a selection."""

from dataclasses import replace

from fewer.assess import findings as f
from fewer.assess.figures import Bin, ClassFit

PLAIN_NAMES = ["Contract", "tenure", "MonthlyCharges", "TotalCharges", "gender"]
AWKWARD_NAMES = [
    "<script>alert(1)</script>",
    "cost in $ or $\\frac{",
    "[bold red]x[/] :smile:",
    "过去十二个月内客户平均每月消费金额（人民币）",
    "How satisfied were you, overall, with the help that you received the last time you contacted us by phone?",
    "line\nbreak \x1b[2J and \u202eoverride",
    "_quote\"'''; import os #",
    "=SUM(A1:A9)",
]


def search(n_columns=5):
    sizes = sorted({max(1, round(n_columns * 0.8**step)) for step in range(45)})
    return f.SearchSummary(
        description="elimination, then forward",
        evaluations=240,
        seconds=1.3,
        score=0.861,
        size_rule="The smallest set within 0.004 of the best was taken, at a cost of 0.001.",
        front=[f.FrontPoint(size, 0.865 - 0.1 / size**2, 0.01) for size in sizes],
        progress=[
            f.Improvement(n, 0.865 - 0.1 / n, 3, "elimination" if n < 50 else "forward") for n in (1, 3, 9, 60, 130)
        ],
    )


def findings(names=PLAIN_NAMES, kept=3, **changes):
    chosen, total = names[:kept], sum(1 / rank for rank in range(1, len(names) + 1))
    columns = [
        f.ColumnSummary(
            name,
            "number",
            rank <= kept,
            "chosen by the search" if rank <= kept else "adds nothing to the chosen columns",
            fold_share=1.0 if rank < kept else 0.4 if rank <= kept + 1 else 0.0,
            importance=1 / rank / total,
            importance_after=1 / rank / sum(1 / r for r in range(1, kept + 1)) if rank <= kept else None,
            loss_without=0.05 / rank if rank <= kept else None,
            substitutes=[f.Substitute(names[-1], 0.83)] if rank == 2 else [],
        )
        for rank, name in enumerate(names, 1)
    ]
    side = range(min(kept, 20))
    found = f.Findings(
        target="Churn",
        task="classification",
        classes={"No": 5174, "Yes": 1869},
        positive_class="Yes",
        metric="roc_auc",
        higher_is_better=True,
        model="forest",
        model_code="RandomForestClassifier(min_samples_leaf=5)",
        engine="native",
        rows=7043,
        features=chosen,
        scores=f.HeldOutScores(0.5, 0.843, 0.841),
        verdict="same",
        summary="The chosen columns predict as well as all of them on held-out rows.",
        gain=f.Interval(-0.002, -0.008, 0.004),
        gain_over_baseline=f.Interval(0.341, 0.32, 0.36),
        cut_short=None,
        warnings=[],
        leaks=[],
        questions=[f"Is {names[0]} known at the time of prediction?"],
        notices=["11 blanks in TotalCharges were read as missing."],
        split=f.SplitSummary("shuffled", None, 5, "Rows were shuffled into 5 folds."),
        folds=[f.OuterFold(5634, 1409, 0.5, 0.84 + n / 1000, 0.839 + n / 1000, chosen) for n in range(5)],
        columns=[*columns, f.ColumnSummary("customerID", "text", False, "an identifier", candidate=False)],
        stability=0.82,
        association=f.Association(chosen[:20], [[1 / (1 + abs(a - b)) ** 1.5 for a in side] for b in side]),
        models=[
            f.ModelSummary("baseline", 0, 0.5, 0.0),
            f.ModelSummary("all", len(names), 0.843, 0.012, f.Seconds(1.2, 1.1, 1.4), f.Seconds(0.031, 0.03, 0.034)),
            f.ModelSummary("selected", kept, 0.841, 0.011, f.Seconds(0.62, 0.6, 0.66), f.Seconds(0.024, 0.023, 0.025)),
        ],
        timing_note="scikit-learn's model on one core, three times.",
        search=search(len(names)),
        reading={},
        provenance=f.Provenance(
            "churn.csv",
            "9f2c41d07ab3",
            0,
            {"folds": 5},
            {"fewer": "0.1.0"},
            4.2,
            "fewer select churn.csv --target Churn",
        ),
    )
    return replace(found, **changes)


def awkward():
    text = " ".join(AWKWARD_NAMES[:4])
    return findings(
        AWKWARD_NAMES,
        len(AWKWARD_NAMES),
        target=AWKWARD_NAMES[0],
        positive_class=AWKWARD_NAMES[2],
        classes=dict.fromkeys(AWKWARD_NAMES[:3], 10),
        warnings=[text, AWKWARD_NAMES[5]],
        leaks=[[AWKWARD_NAMES[0]]],
        notices=[text],
        **review(AWKWARD_NAMES),
    )


def review(names):
    bins = [Bin(share, share, share - 0.05, share + 0.05, 70) for share in (0.1, 0.4, 0.8)]
    gain = f.Interval(0.1, 0.05, 0.15)
    return {
        "curve": [f.CurvePoint(size, f.Interval(0.8, 0.7, 0.9), gain) for size in (1, 3, len(names))],
        "effects": [
            f.Effect(name, f"highest for {name!r}", names[1], names, [], [0.1 * row for row in range(len(names))], 0.3)
            if number % 2
            else f.Effect(name, "rises", names[1], ["1", "2"], [1, 2], [0.2, 0.4], 0.3)
            for number, name in enumerate(names)
        ],
        "coefficients": [f.Coefficient(name, names[1], -1234.5, 0.5) for name in names],
        "fit": f.HeldOutFit([ClassFit(name, [0, 0.2, 1], [0, 0.7, 1], bins) for name in names[:4]], []),
    }


def wide():
    return findings([f"gene_{number:04}" for number in range(5000)], 60)


def cut_short():
    return findings(
        scores=f.HeldOutScores(),
        verdict=None,
        summary="Interrupted before any held-out score.",
        gain=None,
        gain_over_baseline=None,
        cut_short="interrupted",
        folds=[],
        columns=[f.ColumnSummary(name, "number", name in PLAIN_NAMES[:3], "best so far") for name in PLAIN_NAMES],
        stability=None,
        association=f.Association([], []),
        models=[],
        search=replace(search(), score=None, front=[], progress=[]),
    )


def comparison(names=("forward", "genetic", "random")):
    found = findings()
    shared = ("target", "task", "positive_class", "metric", "higher_is_better", "model", "engine", "rows", "scores")
    shared += ("cut_short", "warnings", "notices", "split", "provenance")
    return f.ComparisonFindings(
        **{name: getattr(found, name) for name in shared},
        n_candidates=5,
        summary="The first search scored best.",
        max_evaluations=500,
        searches=[
            f.Contender(name, 0.841 - rank / 100, 0.01, found.gain, "same", found.features, 0.8, search())
            for rank, name in enumerate(names)
        ],
    )
