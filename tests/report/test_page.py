import html
import json
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser

import matplotlib
import pytest

from fewer.report.page import comparison_html, in_notebook, to_html
from tests.report import samples

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
BROWSER_FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]
MEASURE = """<script>onload = () => {
  const measures = [...document.querySelectorAll("iframe")].map(({contentDocument: page, name}) => ({
    name,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    firstRow: page.querySelector("tbody tr").getBoundingClientRect().bottom,
    widestPlotText: Math.max(0, ...[...page.querySelectorAll("svg text")].map(
      text => text.getBoundingClientRect().right - text.closest("svg").getBoundingClientRect().right)),
  }));
  document.body.textContent = JSON.stringify(measures);
}</script>"""


class Parsed(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.texts.append(data.strip())


@pytest.fixture(scope="module")
def pages():
    reports = {
        sample.__name__: to_html(sample())
        for sample in (samples.findings, samples.awkward, samples.wide, samples.cut_short)
    }
    return reports | {"comparison": comparison_html(samples.comparison(samples.AWKWARD_NAMES))}


def test_the_page_opens_with_verdict_warnings_scores_and_columns(pages):
    page = pages["awkward"]
    landmarks = ["No clear loss", ">Possible leak<", ">Warning<", "0.500", "0.843", "0.841", "The columns", "<svg"]
    positions = [page.index(landmark) for landmark in landmarks]
    assert positions == sorted(positions)


def test_the_page_holds_every_plot_and_what_repeats_the_run(pages):
    findings, parsed = samples.findings(), Parsed(pages["findings"])
    assert sum(tag == "svg" for tag, _ in parsed.tags) == 6
    for text in (
        findings.provenance.command,
        findings.provenance.data_hash,
        *findings.notices,
        "fewer 0.1.0",
        "customerID",
    ):
        assert text in parsed.texts
    assert all("optimistic" in text for text in parsed.texts if text.startswith("0.861"))


def test_every_one_of_five_thousand_columns_is_listed(pages):
    assert {column.name for column in samples.wide().columns} <= set(Parsed(pages["wide"]).texts)


def test_pages_fetch_nothing_and_run_nothing(pages):
    for page in pages.values():
        for tag, attributes in Parsed(page).tags:
            assert tag not in ("script", "img", "iframe")
            addresses = [value for name, value in attributes.items() if name.endswith(("href", "src"))]
            assert all(address.startswith(("#", "data:")) for address in addresses)


def test_names_stay_text_in_tables_and_plots(pages):
    page = pages["awkward"]
    plotted = Parsed("".join(re.findall(r"<svg.*?</svg>", page, re.DOTALL))).texts
    assert all(name in plotted for name in samples.AWKWARD_NAMES[:4])
    assert all(name in Parsed(page).texts for name in samples.AWKWARD_NAMES if name.isprintable())
    assert "\x1b" not in page
    assert "\u202e" not in page


def test_a_leak_takes_the_green_from_a_good_verdict(pages):
    assert 'class="verdict good"' in pages["findings"]
    assert 'class="verdict doubtful"' in pages["awkward"]


def test_a_run_cut_short_claims_no_score(pages):
    assert "No verdict" in pages["cut_short"]
    assert 'class="scores"' not in pages["cut_short"]


def test_the_users_matplotlib_settings_neither_matter_nor_change(pages):
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "black", "svg.fonttype": "path"}):
        before = matplotlib.rcParams.copy()
        assert to_html(samples.findings()) == pages["findings"]
        assert matplotlib.rcParams.copy() == before


def test_a_notebook_gets_one_frame_and_no_style(pages):
    [(tag, attributes)] = Parsed(in_notebook(pages["awkward"])).tags
    assert tag == "iframe"
    assert attributes["srcdoc"] == pages["awkward"]


@pytest.mark.skipif(BROWSER is None, reason="needs Chromium")
def test_pages_fit_a_laptop_and_a_phone(pages, tmp_path):
    frames = [
        f'<iframe name="{name} at {width}" width="{width}" height="720" srcdoc="{html.escape(page)}"></iframe>'
        for name, page in pages.items()
        for width in (1280, 375)
    ]
    harness = tmp_path / "harness.html"
    harness.write_text(f'<!doctype html><meta charset="utf-8">{MEASURE}<body>{"".join(frames)}', encoding="utf-8")
    command = [BROWSER, *BROWSER_FLAGS, f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom", harness.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=300).stdout
    measures = json.loads(re.search(r"<body>(.*)</body>", dom)[1])
    assert len(measures) == len(frames)
    for measure in measures:
        assert measure["overflow"] == 0, measure
        assert measure["widestPlotText"] < 16, measure
        assert measure["firstRow"] < 720 or measure["name"] == "awkward at 375", measure
