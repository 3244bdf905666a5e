"""Importing into sessions that we ran. Each file carries its samples' true times, so the error is known."""

import shutil

import numpy as np
import pytest

from affectrig import Study, UserError
from affectrig_analysis import score
from affectrig_analysis.importing.alignment.markers import FileMarkers
from affectrig_analysis.importing.alignment.recognition import align, session_markers
from affectrig_analysis.importing.importer import import_file
from affectrig_analysis.importing.options import ImportOptions
from tests.lab import vendor
from tests.lab.studies import block, make_study

JITTERED = [{"fixation": 1}, {"baseline": 2}, {"stimulus": 3}, {"likert": {"name": "v"}}, {"rest": [2, 5]}]
FIXED = [{"baseline": 2}, {"stimulus": 3}, {"rest": 3}]


def cohort(folder, trial):
    study = make_study(folder, [block(trial)], pictures=40)
    return study, [vendor.sent_markers(session) for session in vendor.simulate_seeded(study, 3)]


@pytest.fixture(scope="module")
def cohorts(tmp_path_factory):
    return {
        name: cohort(tmp_path_factory.mktemp(name), trial) for name, trial in (("jittered", JITTERED), ("fixed", FIXED))
    }


@pytest.fixture
def copy_cohort(cohorts, tmp_path):
    def copy(name="jittered"):
        study, markers = cohorts[name]
        return Study(shutil.copytree(study.folder, tmp_path / "study")), markers

    return copy


def import_emg(study, path, rate=None, who="sim01", unit="uV"):
    return "\n".join(
        import_file(
            study,
            who,
            path,
            ImportOptions(kind="emg-envelope" if rate == 10 else "emg", channels="1=corrugator", rate=rate, unit=unit),
        )
    )


def worst_error(study):
    (recording,) = study.session("sim01").runs()[0].recordings()
    return np.abs(recording.times - vendor.true_times(recording)).max()


def snapshot(study):
    return {path: path.is_file() and path.read_bytes() for path in (study.folder / "sessions").glob("sub-*/**/*")}


@pytest.mark.parametrize(
    ("timing", "style", "rate", "ppm", "late"),
    [
        ("jittered", "status", 1000, 500, 0),
        ("jittered", "masked", 128, -500, 100),
        ("jittered", "three bits", 250, 300, 0),
        ("jittered", "one bit", 500, 500, 0),
        ("fixed", "bare", 128, 500, 0),
        ("fixed", "bare", 500, -500, 130),
        ("jittered", "status", 10, 500, 40),
    ],
)
def test_a_recording_with_missing_and_spurious_markers_is_aligned_within_a_sample_or_2_ms(
    copy_cohort, tmp_path, timing, style, rate, ppm, late
):
    study, (markers, *_) = copy_cohort(timing)
    table = vendor.recording(
        vendor.with_marker_errors(markers, rate), markers[0, 0] - 9.87 + late, markers[-1, 0] + 5, rate, ppm, style
    )
    told = import_emg(study, vendor.write_table(tmp_path / "emg.csv", table), rate)
    assert worst_error(study) < max(1 / rate, 0.002)
    assert "residuals" in told and len(study.session("sim01").runs()[0].recordings()[0].times) == len(table)


def test_several_files_and_several_blocks_each_get_their_own_clock_fit(copy_cohort, tmp_path):
    study, (markers, *_) = copy_cohort()
    kept, start, end = vendor.with_marker_errors(markers, 1), markers[0, 0], markers[-1, 0]
    parts = [
        (start - 3, start + 110, 500),
        (start + 125, start + 240, -400),
        (start + 250, start + 380, 100),
        (start + 395, end + 2, 0),
    ]
    tables = [vendor.recording(kept, a, b, 500, ppm, "status") for a, b, ppm in parts]
    assert "no clear pulse pattern" in import_emg(study, vendor.write_table(tmp_path / "middle.csv", tables[1]), 500)
    idle = vendor.recording(kept, start - 60, start - 50, 500, 0, "status")
    told = import_emg(study, vendor.write_labchart(tmp_path / "rest.txt", [idle, tables[0], *tables[2:]], 500))
    assert told.count("residuals") == 3 and "segment 1 (10 s) matches no run" in told
    assert worst_error(study) < 0.002
    results = score(study)
    assert 28 < results.emg["corrugator_log_ratio"].count() < 40
    assert set(results.left_out["reason"]) == {"the recording has a gap"}


def test_a_file_in_pixels_does_not_take_the_unit_of_the_devices_other_file(copy_cohort, tmp_path):
    study, (markers, *_) = copy_cohort()
    start = markers[0, 0]
    for unit, span in (("mm", (start - 3, start + 110)), ("px", (start + 125, start + 240))):
        table = vendor.recording(vendor.with_marker_errors(markers, 1), *span, 500, 0, "status")
        options = ImportOptions(kind="pupil", channels="1=pupil", rate=500, unit=unit, gain=1)
        import_file(study, "sim01", vendor.write_table(tmp_path / f"{unit}.csv", table), options)
    recordings = sorted(study.session("sim01").runs()[0].recordings(), key=lambda recording: recording.times[0])
    assert [recording.channels[0].unit for recording in recordings] == ["mm", "px"]


def test_a_pause_that_the_file_does_not_show_moves_no_sample(copy_cohort, tmp_path):
    study, (markers, *_) = copy_cohort()
    table = vendor.recording(markers, markers[0, 0] - 3, markers[-1, 0] + 3, 250, 100, "status")
    import_emg(study, vendor.write_table(tmp_path / "emg.csv", table.drop(range(60_000, 61_234))), 250)
    assert worst_error(study) < 0.004 and len(study.session("sim01").runs()[0].recordings()["emg"].segments) == 2


@pytest.mark.parametrize(
    ("timing", "style", "rate"), [("fixed", "bare", 128), ("jittered", "status", 500), ("jittered", "status", 10)]
)
def test_another_participants_file_is_refused_by_name_and_nothing_changes(copy_cohort, tmp_path, timing, style, rate):
    study, (_, _, markers) = copy_cohort(timing)
    table = vendor.recording(
        vendor.with_marker_errors(markers, 2), markers[0, 0] - 3, markers[-1, 0] + 3, rate, 200, style
    )
    path, before = vendor.write_table(tmp_path / "emg.csv", table), snapshot(study)
    with pytest.raises(UserError, match="participant sim03, session 1"):
        import_emg(study, path, rate)
    assert snapshot(study) == before
    shutil.rmtree(study.folder / "sessions" / "sub-sim03")
    with pytest.raises(UserError, match="not recognised as a recording of participant sim01"):
        import_emg(study, path, rate)


@pytest.mark.parametrize("lost", [4, 8, 13])
def test_a_few_samples_lost_without_a_trace_are_not_taken_for_drift(copy_cohort, tmp_path, lost):
    study, (markers, *_) = copy_cohort()
    table = vendor.recording(markers, markers[0, 0] - 3, markers[-1, 0] + 3, 500, 100, "status")
    import_emg(study, vendor.write_table(tmp_path / "emg.csv", table.drop(range(100_000, 100_000 + lost))), 500)
    assert worst_error(study) < 0.002 and score(study).emg["corrugator_log_ratio"].count() >= 39


@pytest.mark.parametrize("seconds", [0.004, 0.024, 0.04, 0.06, 3.028, 16])
def test_wherever_samples_are_lost_without_a_trace_none_is_put_in_a_wrong_place(cohorts, seconds):
    """40 ms is the distance between two codes of one flip, 3 s a stimulus, and 16 s two evenly timed trials."""
    taken = 0
    for seed in range(6):
        rng = np.random.default_rng([seed, round(1000 * seconds)])
        study, markers = cohorts[("jittered", "fixed")[seed % 2]]
        owner, sent = study.sessions()[seed % 3], markers[seed % 3]
        period, slope, start = 1 / rng.choice([250, 500, 1000]), 1 + rng.uniform(-5e-4, 5e-4), sent[0, 0] - 3
        times = np.ceil((vendor.with_marker_errors(sent, seed)[:, 0] - start) / slope / period) * period - period / 2
        at = rng.uniform(0.05, 0.9) * times[-1]
        times = np.unique([*times[times < at], *(times[times > at + seconds] - seconds)])
        try:
            pieces = align(
                [FileMarkers("test", times, period)], [(0, times[-1] + 3)], owner, session_markers(owner), []
            ).pieces
        except UserError:
            continue
        taken += 1
        for piece in pieces:
            moments = np.linspace(piece.start, piece.end, 1000)
            truth = start + slope * (moments + seconds * (moments >= at))
            assert piece.offset + piece.slope * moments == pytest.approx(truth, abs=max(period, 0.002))
    assert taken >= 3


@pytest.mark.parametrize(
    ("losses", "wander"), [({0.3: 10, 0.6: 20}, 0), ({0.02: 20}, 0), ({0.35: 10, 0.68: 10}, 0), ({}, 0.003)]
)
def test_between_the_few_markers_of_long_films_a_loss_is_a_gap_and_wander_is_none(tmp_path, losses, wander):
    study = make_study(
        tmp_path / "study", [block([{"baseline": 10}, {"stimulus": 150}, {"rest": [24, 30]}])], pictures=6
    )
    markers = vendor.sent_markers(vendor.simulate_seeded(study, 1)[0])
    start, end = markers[0, 0] - 3, markers[-1, 0] + 3

    def clock_error(times):
        return wander * np.sin(2 * np.pi * (times - start) / (end - start))

    table = vendor.recording(markers + np.outer(clock_error(markers[:, 0]), [1, 0]), start, end, 500, 100, "status")
    table["truth"] -= clock_error(table["truth"])
    lost = [int(share * len(table)) + sample for share, count in losses.items() for sample in range(count)]
    import_emg(study, vendor.write_table(tmp_path / "emg.csv", table.drop(lost)), 500)
    assert worst_error(study) < 0.002 + wander / 4
    assert score(study).emg["corrugator_log_ratio"].count() >= 6 - len(losses)


@pytest.mark.parametrize("late", [2, 3, 6])
def test_a_few_markers_that_were_stamped_late_cost_no_signal(cohorts, late):
    study, (sent, *_) = cohorts["jittered"]
    owner, times = study.sessions()[0], sent[:, 0] - sent[0, 0] + 3
    times[100 : 100 + late] += 0.012
    (piece,) = align([FileMarkers("test", times, 0)], [(0, times[-1] + 3)], owner, session_markers(owner), []).pieces
    assert piece.on_run(times[[0, -1]]) == pytest.approx(sent[[0, -1], 0], abs=1e-4)


def test_a_hidden_pause_of_whole_trials_is_refused(copy_cohort, tmp_path):
    study, (markers, *_) = copy_cohort("fixed")
    table = vendor.recording(markers, markers[0, 0] - 3, markers[-1, 0] + 3, 250, 0, "status")
    with pytest.raises(UserError, match="too evenly spaced"):
        import_emg(study, vendor.write_table(tmp_path / "emg.csv", table.drop(range(50_000, 54_000))), 250)


def test_a_clock_line_or_a_noisy_one_is_never_what_a_file_is_recognised_by(copy_cohort, tmp_path):
    study, (ours, _, theirs) = copy_cohort()
    for name, markers in (("theirs", theirs), ("ours", ours)):
        table = vendor.recording(
            vendor.with_marker_errors(markers, 3), markers[0, 0] - 3, markers[-1, 0] + 3, 250, 0, "status"
        )
        noise = np.random.default_rng(0).integers(0, 4, len(table))
        table = table.assign(
            Trigger=3000 * (table.pop("Status") > 0) + noise, camera=(table["truth"] * 30 % 1 < 0.5) * 5
        )
        vendor.write_table(tmp_path / f"{name}.csv", table)
    with pytest.raises(UserError, match="pulse pattern of participant sim03"):
        import_emg(study, tmp_path / "theirs.csv", 250)
    import_emg(study, tmp_path / "ours.csv", 250)
    assert worst_error(study) < 0.004


@pytest.mark.parametrize("seed", range(25))
def test_whichever_markers_go_missing_only_the_owner_is_recognised(cohorts, seed):
    rng = np.random.default_rng(seed)
    study, (markers, *_) = cohorts[("jittered", "fixed")[seed % 2]]
    period, slope, start = (
        1 / rng.choice([128, 250, 1000]),
        1 + rng.uniform(-5e-4, 5e-4),
        markers[0, 0] + rng.uniform(-9, 99),
    )
    times = np.ceil((vendor.with_marker_errors(markers, seed)[:, 0] - start) / slope / period) * period - period / 2
    markers, span = [FileMarkers("test", np.unique(times[times > 0]), period)], (0.0, times[-1] + 3)
    owner, other = study.sessions()[:2]
    (piece,) = align(markers, [span], owner, session_markers(owner), [other]).pieces
    ends = np.array(span)
    assert piece.offset + piece.slope * ends == pytest.approx(start + slope * ends, abs=max(period / 2, 0.002))
    with pytest.raises(UserError):
        align(markers, [span], other, session_markers(other), [])


def test_evenly_spaced_trials_without_a_pattern_are_never_placed_by_guess(copy_cohort, tmp_path):
    study, (markers, *_) = copy_cohort("fixed")
    table = vendor.recording(markers, markers[0, 0] + 100, markers[0, 0] + 200, 250, 0, "status")
    with pytest.raises(UserError, match="unambiguously"):
        import_emg(study, vendor.write_table(tmp_path / "emg.csv", table), 250)


def test_importing_twice_changes_nothing_and_a_corrected_unit_is_taken(copy_cohort, tmp_path):
    study, (markers, *_) = copy_cohort()
    table = vendor.recording(markers, markers[0, 0] - 3, markers[-1, 0] + 3, 128, 0, "status")
    path = vendor.write_table(tmp_path / "emg.csv", table)
    with pytest.raises(UserError, match="Give --unit"):
        import_emg(study, path, 128, unit="")
    with pytest.raises(UserError, match="implausible amplitude: taken as mV"):
        import_emg(study, path, 128, unit="mV")
    with pytest.raises(UserError, match="does not say what its channels measure"):
        import_file(study, "sim01", path, ImportOptions(rate=128))
    import_emg(study, path, 128)
    before, usual = snapshot(study), score(study).emg["corrugator_change_uv"]
    assert "nothing was changed" in import_emg(study, shutil.copy(path, tmp_path / "renamed.csv"), 128)
    with pytest.raises(UserError, match="already has corrugator for this time"):
        import_emg(study, vendor.write_table(tmp_path / "exported again.csv", table[:-100]), 128)
    assert snapshot(study) == before
    import_file(study, "sim01", path, ImportOptions(kind="emg", channels="1=corrugator", rate=128, unit="mV", gain=500))
    assert score(study).emg["corrugator_change_uv"].tolist() == pytest.approx((2 * usual).tolist())
    assert before.items() <= snapshot(study).items(), "a session folder is only added to"
