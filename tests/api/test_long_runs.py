import json
import time
from dataclasses import replace

import pytest
from joblib import parallel_config
from sklearn.linear_model import Ridge

import fewer
from fewer import InputError
from tests.assess.tables import planted

NO_SCORES = {"baseline": None, "all": None, "selected": None}
OPTIONS = {"search": "forward", "folds": 3, "random_state": 0}


class Counted(Ridge):
    fits = 0
    pause = 0.0

    def fit(self, X, y):
        Counted.fits += 1
        time.sleep(Counted.pause)
        return super().fit(X, y)


def select(**options):
    return fewer.select(planted(noise=1), "y", **{"estimator": Counted()} | OPTIONS | options)


def substance(report):
    found = report.findings
    return found.features, found.scores, found.folds, found.columns, replace(found.search, seconds=0)


def interrupt_in(stage):
    def callback(progress):
        if progress.stage.startswith(stage):
            raise KeyboardInterrupt

    return callback


def test_progress_covers_the_whole_job():
    seen = []
    select(callbacks=[seen.append])
    fractions = [progress.fraction for progress in seen]
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1
    assert {"all rows: forward", "fold 3/3: forward"} <= {progress.stage for progress in seen}


@pytest.mark.parametrize("stage", ["all rows", "importances", "fold 2"])
def test_ctrl_c_keeps_the_best_so_far_and_no_held_out_score(stage):
    with pytest.raises(KeyboardInterrupt) as raised:
        select(callbacks=[interrupt_in(stage)])
    report = raised.value.report
    assert (report.findings.cut_short, report.scores, report.verdict) == ("interrupted", NO_SCORES, None)
    assert report.features
    assert "interrupted" in report.to_html()


def test_a_stop_after_the_folds_keeps_their_scores():
    report = select(callbacks=[lambda progress: progress.stage == "timing the model"])
    assert (report.findings.cut_short, report.scores) == ("callback", select().scores)


def test_max_time_is_for_the_whole_call(monkeypatch):
    monkeypatch.setattr(Counted, "pause", 0.02)
    report = select(max_time=1.5)
    assert (report.findings.cut_short, report.scores) == ("max_time", NO_SCORES)
    assert report.features


def test_a_resumed_run_repeats_no_saved_work_and_ends_as_an_unbroken_one(tmp_path):
    def counting(**options):
        Counted.fits = 0
        try:
            return select(**options), Counted.fits
        except KeyboardInterrupt:
            return None, Counted.fits

    unbroken, fits = counting()
    _, before = counting(out=tmp_path, callbacks=[interrupt_in("fold 2")])
    assert fewer.Report.load(tmp_path).findings.cut_short == "interrupted"
    resumed, after = counting(out=tmp_path)
    assert before + after == fits
    assert substance(resumed) == substance(unbroken) == substance(fewer.Report.load(tmp_path))


def test_a_run_without_a_seed_resumes_with_the_one_it_drew(tmp_path):
    with pytest.raises(KeyboardInterrupt) as raised:
        select(out=tmp_path, random_state=None, callbacks=[interrupt_in("fold 1")])
    assert (
        select(out=tmp_path, random_state=None).findings.provenance.seed == raised.value.report.findings.provenance.seed
    )


def test_a_finished_result_is_never_replaced(tmp_path):
    first = select(out=tmp_path)
    saved = (tmp_path / "result.json").read_bytes()
    assert substance(select(out=tmp_path)) == substance(first)
    for other in ({"size": 1}, {"random_state": 1}):
        with pytest.raises(InputError, match="already holds"):
            select(out=tmp_path, **other)
    assert (tmp_path / "result.json").read_bytes() == saved


def test_somebody_elses_file_is_never_replaced(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(InputError, match=r"report\.html"):
        select(out=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["report.html"]


def test_a_cluster_gives_the_local_result(tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {"estimator": Ridge(), "engine": "sklearn"}
    local = {
        "processes": False,
        "protocol": "tcp",
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with distributed.Client(**local), parallel_config(backend="dask"):
        spread = select(n_jobs=-1, out=tmp_path, **options)
    assert substance(spread) == substance(select(**options))


def test_a_result_of_other_versions_is_replayed_unless_they_chose_other_columns(tmp_path):
    first, path = select(out=tmp_path), tmp_path / "result.json"
    saved = json.loads(path.read_bytes())
    saved["provenance"]["versions"]["fewer"] = "0.0.1"
    path.write_text(json.dumps(saved), encoding="utf-8")
    assert select(out=tmp_path).features == first.features
    path.write_text(json.dumps(saved | {"features": ["other"]}), encoding="utf-8")
    with pytest.raises(InputError, match=r"made with fewer 0\.0\.1, which chose other columns"):
        select(out=tmp_path)
    assert json.loads(path.read_bytes())["features"] == ["other"]


def test_a_repeat_with_other_scores_says_so_and_leaves_the_files(tmp_path):
    first, path = select(out=tmp_path), tmp_path / "result.json"
    assert select(out=tmp_path).folder == tmp_path
    saved = json.loads(path.read_bytes())
    saved["scores"]["selected"] += 0.01
    path.write_text(json.dumps(saved), encoding="utf-8")
    with pytest.warns(UserWarning, match="which gave other scores"):
        again = select(out=tmp_path)
    assert (again.scores, again.folder) == (first.scores, None)
    assert "this result is not saved" in again.warnings[-1]
    assert json.loads(path.read_bytes()) == saved
