from io import BytesIO

import pytest
from matplotlib.figure import Figure

from fewer.report import plots
from tests.report import samples

PLOTS = [
    plots.plot_sizes,
    plots.plot_progress,
    plots.plot_importances,
    plots.plot_stability,
    plots.plot_association,
    plots.plot_times,
]


def drawn(plot, findings):
    ax = Figure().add_subplot()
    assert plot(findings, ax) is ax
    return ax


@pytest.mark.filterwarnings("ignore:Glyph .* missing")
@pytest.mark.parametrize("sample", [samples.awkward, samples.cut_short])
@pytest.mark.parametrize("plot", PLOTS)
def test_every_plot_renders_awkward_names_and_missing_figures(plot, sample):
    image = BytesIO()
    drawn(plot, sample()).figure.savefig(image, format="png", dpi=30)
    assert image.getvalue().startswith(b"\x89PNG")


def test_a_plot_makes_its_own_figure_when_given_none():
    from matplotlib import pyplot

    ax = plots.plot_sizes(samples.findings())
    assert ax.figure is pyplot.gcf()
    pyplot.close(ax.figure)


def test_the_size_curve_marks_the_choice_and_admits_optimism():
    findings = samples.findings()
    ax = drawn(plots.plot_sizes, findings)
    curve, choice = ax.lines
    assert curve.get_xydata().tolist() == [[point.n_features, point.score] for point in findings.search.front]
    assert list(choice.get_xdata()) == [3, 3]
    assert ax.get_ylabel() == "ROC AUC (optimistic)"


def test_importances_show_the_ten_strongest_after_selection():
    findings = samples.wide()
    ax = drawn(plots.plot_importances, findings)
    _, after = ax.containers
    assert [text.get_text() for text in ax.texts[:10]] == findings.features[:10]
    assert [bar.get_width() for bar in after][:10] == pytest.approx(
        [each.importance_after for each in findings.columns[:10]]
    )


def test_stability_does_not_hide_a_shaky_column_behind_steady_ones():
    findings = samples.wide()
    ax = drawn(plots.plot_stability, findings)
    assert [bar.get_width() for bar in ax.containers[0]] == [1.0] * 12 + [0.4]


def test_convergence_names_every_search_and_runs_to_its_last_evaluation():
    ax = drawn(plots.plot_convergence, samples.comparison(["forward", "_mine"]))
    assert [text.get_text().strip() for text in ax.get_legend().get_texts()] == ["forward", "_mine"]
    assert [line.get_xdata()[-1] for line in ax.lines] == [240, 240]
