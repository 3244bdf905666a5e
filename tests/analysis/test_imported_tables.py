"""Other programs' events and ratings tables, read as they were saved."""

import re

import numpy as np
import pandas as pd
import pytest

from affectrig import UserError
from affectrig_analysis import score
from affectrig_analysis.importing.batch import import_files
from affectrig_analysis.importing.options import ImportOptions
from tests.lab import DATA, FAULTS, needs_data, needs_faults, planted, vendor
from tests.lab.studies import affectrig, write

ONSETS = np.cumsum(np.random.default_rng(1).uniform(7, 11, 10)).round(2)
CODES = np.array([1, 2, 2, 1, 2, 1, 1, 1, 2, 2])
EMG = {"kind": "emg", "channels": "1=corrugator", "rate": 100, "unit": "uV"}
RATED = "stimulus,time,valence\n" + "".join(f"film,{second},{second + 1}\n" for second in range(5))


@pytest.fixture
def study(tmp_path):
    return planted.imported_study(tmp_path / "study", analyses=[])


def emg_file(folder, onsets=ONSETS, codes=CODES, name="emg.csv", **columns):
    """A recording of 110 s with these triggers."""
    signal = vendor.recording(np.c_[onsets, codes], 0, 110, 100, 0, "status")
    return vendor.write_table(folder / name, signal.assign(**columns))


def imported(study, recording=None, participant="01", session=1, **options):
    given = ImportOptions(**(EMG if recording else {}) | options)
    return " ".join(import_files(study, [str(recording)] if recording else [], given, participant, session))


def trials(study, participant="01"):
    return [(a.trial.stimulus_id, a.onset, round(a.duration, 6)) for a in study.session(participant).attempts()]


def onsets_in(study):
    return [onset for _, onset, _ in trials(study)]


def traces(study, participant="01"):
    return [attempt.ratings for attempt in study.session(participant).attempts()]


def scales(study, participant="01"):
    return {scale.name: scale.range for scale in study.session(participant).info.plan.trials[0].scales}


def psychopy_file(folder, onsets=ONSETS, codes=CODES, participant="01", stopped=True):
    """As Builder saves it. Its clock is 31.7 s ahead of the recording's, and runs 200 ppm fast."""
    header = "file,emotion,trigger,trials.thisN,thisRow.t,notes,welcome.started,image.started,image.stopped,"
    header += "trial.stopped,key_resp.keys,participant,session,date,psychopyVersion,frameRate,"
    about = f"{participant},001,2026-05-03_10h12.31.404,2024.2.4,59.95,"
    rows = [f",,,,0.01,,0.012,,,,,{about}"]
    for number, (onset, code) in enumerate(zip(31.7 + onsets * 1.0002, codes, strict=True)):
        times = f"{onset},,,{onset},{onset + 3 if stopped else ''},{onset + 4}"
        rows.append(f"faces\\f{number}.jpg,{('Happy', 'Angry')[code - 1]},{code},{number},{times},None,{about}")
    (folder / "psychopy.csv").write_text("\n".join([header, *rows, f",,,,140,,,,,,,{about}\n"]), encoding="utf-8-sig")
    return folder / "psychopy.csv"


PSYCHOPY = "onset=image.started,stimulus=file,label=emotion"


def test_psychopys_trials_begin_at_their_triggers_despite_practice_and_a_lost_one(study, tmp_path):
    sent = np.r_[1.5, 3.0, np.delete(ONSETS, 4)], np.r_[1, 2, np.delete(CODES, 4)]
    told = imported(
        study, emg_file(tmp_path, *sent), events=psychopy_file(tmp_path), columns=PSYCHOPY + ",code=trigger"
    )
    assert onsets_in(study) == pytest.approx(ONSETS, abs=0.011)
    assert "9 of the 10 trials" in told and "(line 7)" in told and "2 rows with no image.started" in told
    scored = score(study).trials
    assert scored["stimulus"].tolist() == [f"faces/f{number}.jpg" for number in range(10)]
    assert scored["label"].tolist() == [("happy", "angry")[code - 1] for code in CODES]
    assert scored["duration"].tolist() == pytest.approx([3] * 10)
    assert not {"date", "welcome.started", "end", "notes"} & set(scored)


@pytest.mark.parametrize(
    ("end", "seconds"), [("end=trial.stopped", 4), ("duration=2.5", 2.5), ("duration=500:ms", 0.5)]
)
def test_psychopys_trials_are_placed_by_the_first_onset(study, tmp_path, end, seconds):
    events = psychopy_file(tmp_path, participant="482913", stopped=False)
    imported(study, emg_file(tmp_path), events=events, columns=f"{PSYCHOPY},{end},participant=", first_onset=ONSETS[0])
    assert onsets_in(study) == pytest.approx(ONSETS, abs=0.02) and trials(study)[0][2] == seconds


@pytest.mark.parametrize(
    ("saved", "options", "told"),
    [
        ({}, {"columns": PSYCHOPY}, "on PsychoPy's clock"),
        ({}, {"first_onset": 9}, "lacks a column 'onset'. Say which it is"),
        ({}, {"columns": "onset=imag.started", "first_onset": 9}, "Did you mean 'image.started'?"),
        ({}, {"columns": "image.started=onset", "first_onset": 9}, "as in onset=image.started"),
        ({}, {"columns": PSYCHOPY + ",duration=image.stopped", "first_onset": 9}, "Write end=image.stopped"),
        ({}, {"columns": PSYCHOPY + ",code=trigger", "first_onset": 9}, "both place the trials"),
        ({}, {"columns": PSYCHOPY + ",code=7"}, "none of its codes is in the recording"),
        ({"stopped": False}, {"columns": PSYCHOPY, "first_onset": 9}, "line 3: image.stopped is empty"),
        ({"participant": "02"}, {"columns": PSYCHOPY, "first_onset": 9}, "its participant is 02"),
        ({"codes": CODES[::-1]}, {"columns": PSYCHOPY + ",code=trigger"}, "of its 10 trials have their trigger"),
        ({"onsets": ONSETS * 1.05}, {"columns": PSYCHOPY + ",code=trigger"}, "of its 10 trials have their trigger"),
        ({"onsets": ONSETS / 1e4}, {"columns": PSYCHOPY, "first_onset": 9}, "not on one clock"),
    ],
)
def test_a_psychopy_file_is_never_placed_by_a_guess(study, tmp_path, saved, options, told):
    with pytest.raises(UserError, match=re.escape(told)):
        imported(study, emg_file(tmp_path), events=psychopy_file(tmp_path, **saved), **options)
    assert not study.sessions()


def test_evenly_spaced_triggers_of_one_code_must_be_as_many_as_the_trials(study, tmp_path):
    even, same = np.arange(10, 100, 10.0), np.ones(9, int)
    options = {"columns": PSYCHOPY + ",code=1", "recording": emg_file(tmp_path, even, same)}
    with pytest.raises(UserError, match="equally well in more than one place"):
        imported(study, events=psychopy_file(tmp_path, even[1:], same[1:]), **options)
    imported(study, events=psychopy_file(tmp_path, even, same), **options)
    assert onsets_in(study) == pytest.approx(even, abs=0.011)


def test_one_map_serves_an_events_table_and_a_ratings_table_on_its_clock(study, tmp_path):
    events = write(tmp_path / "e.csv", "Clip;Start (ms);Stop (ms)\na;500000;503000\nb;520000;522000")
    rows = "".join(f"{time},{(time - 499_000) / 500},23\n" for time in range(499_000, 524_000, 500))
    columns = "onset=Start (ms):ms,end=Stop (ms):ms,stimulus=clip,session_time=t:ms"
    ratings = write(tmp_path / "r.csv", "t,dial,age\n" + rows)
    told = imported(study, emg_file(tmp_path), events=events, ratings=ratings, columns=columns, first_onset=10)
    assert trials(study) == [("a", 10, 3), ("b", 30, 2)] and "not read as ratings: age" in told
    assert traces(study)[1] == {"dial": [(0, 42), (0.5, 43), (1, 44), (1.5, 45)]}


@needs_data
def test_ratings_on_the_recordings_clock_list_its_trials(study):
    folder, columns = DATA / "case-physio", "session_time=jstime:ms,stimulus=video"
    skin = pd.read_csv(folder / "sub_2_physiology.csv.gz")[["gsr"]][::10]
    path = vendor.write_table(study.folder / "skin.csv", skin)
    signal = {"kind": "eda", "channels": "1=palm", "unit": "uS", "rate": 10}
    imported(study, path, ratings=folder / "sub_2_ratings.csv.gz", columns=columns, **signal)
    source = pd.read_csv(folder / "sub_2_ratings.csv.gz")
    runs = source.groupby((source["video"].diff() != 0).cumsum())
    assert onsets_in(study) == pytest.approx((runs["jstime"].first() / 1000).tolist())
    means = [np.mean([value for _, value in trace["arousal"]]) for trace in traces(study)]
    assert means == pytest.approx(runs["arousal"].mean().tolist())


@needs_faults
def test_durations_in_milliseconds_are_refused_until_the_unit_is_given(study):
    folder = FAULTS / "duration-in-ms"
    options = {"kind": "eda", "channels": "1=palm", "rate": 4, "unit": "uS", "events": folder / "events.csv"}
    with pytest.raises(UserError, match=r"lasts 5000 s.*milliseconds, give --columns duration=duration:ms"):
        imported(study, folder / "eda.csv", **options)
    imported(study, folder / "eda.csv", columns="duration=duration:ms", **options)
    assert trials(study) == [("", 10, 5), ("", 30, 5)]


@pytest.mark.parametrize(
    ("option", "text", "columns", "told"),
    [
        ("events", "onset,duration\n10,60\n12,60\n14,60", "", "duration=duration:ms"),
        ("events", "onset,duration\n10,9000", "", "duration=duration:ms"),
        ("events", "start,duration\n50,3\n20000,3", "onset=start", "onset=start:ms"),
        ("events", "onset,duration\n1000,3\n2000,3", "", "If it counts samples"),
        ("events", "onset,duration\n10,3\n20,3", "onset=onset:ms", "onset=onset:s"),
        ("events", "onset,duration\n10,3\n20,3", "duration=duration:ms", "duration=duration:s"),
        ("events", "onset,length_ms\n10,30", "duration=length_ms", "duration=length_ms:ms"),
        ("events", "onset,duration\n10,3", "onset=onset:min", "The units are s and ms"),
        ("codes", "code,duration\n1,3000", "", "duration=duration:ms"),
        ("codes", "code,duration,delay\n1,3,35", "", "delay=delay:ms"),
        ("codes", "code,duration,delay\n1,3,2000", "", "delay=delay:ms"),
        ("ratings", "stimulus,time,v\na,0,1\na,50,2\na,100,3", "", "time=time:ms"),
        ("ratings", "stimulus,time,v\na,9000,1\na,9005,2", "", "time=time:ms"),
        ("ratings", "stimulus,time,v,duration\na,0,1,3000\na,50,2,3000", "", "time=time:ms"),
        ("ratings", "stimulus,time,v,duration\na,0,1,3000\na,1,2,3000", "", "duration=duration:ms"),
        ("ratings", "stimulus,t,v\na,0,1\na,50,2\nb,100,3\nb,150,3", "time=t:ms", "session_time=t:"),
        ("ratings", "stimulus,t,v\na,0,1\na,50,2", "session_time=t", "session_time=t:ms"),
        ("ratings", "stimulus,t,v\na,0,1\na,1,2\nb,0,3", "session_time=t", "clock goes back"),
    ],
)
def test_a_time_in_another_unit_or_on_another_clock_is_refused_with_the_remedy(
    study, tmp_path, option, text, columns, told
):
    recording = None if option == "ratings" else emg_file(tmp_path)
    with pytest.raises(UserError, match=re.escape(told)):
        imported(study, recording, columns=columns, **{option: write(tmp_path / "t.csv", text)})


def test_trials_may_overlap_once_their_unit_is_stated(study, tmp_path):
    events = write(tmp_path / "e.csv", "onset,duration\n10,60\n12,60\n14,60")
    imported(study, emg_file(tmp_path), events=events, columns="duration=duration:s")
    assert onsets_in(study) == [10, 12, 14]


def carma_file(path, layout, clip="film", width=1.0, top=100):
    bins = [(width * number, 7 * number) for number in range(1, 5)]
    if layout == "columns":
        head = "Filename,Lower Label,Upper Label,Minimum Value,Midpoint Value,Maximum Value,Number of Steps,"
        start = f"C:\\Users\\lab\\{clip}.mp4,very negative,very positive,-100,0,{top},9,"
        return write(path, "\n".join([head + "Second,Rating", *(f"{start}{end:g},{value}" for end, value in bins)]))
    head = f'"Time of Rating","03-May-2026 10:12:31"\n"Multimedia File","{clip}.mp4"\n"Lower Label","very negative"\n'
    head += f'"Upper Label","very positive"\n"Minimum Value",-100\n"Maximum Value",{top}\n"Number of Steps",9\n'
    return write(path, "\n".join([head + '"Second","Rating"\n"%%%%%%","%%%%%%"', *(f"{e:g},{v}" for e, v in bins)]))


@pytest.mark.parametrize(("layout", "width"), [("columns", 1), ("lines", 1), ("lines", 0.5), ("lines", 2)])
def test_carmas_exports_give_one_scale_with_its_range_and_each_bin_from_its_start(study, tmp_path, layout, width):
    for clip in ("calm", "sad"):
        carma_file(tmp_path / f"01_{clip}.csv", layout, clip, width)
    assert "Note" not in imported(study, participant="", ratings=tmp_path / "{participant}_*.csv")
    assert scales(study) == {"rating": (-100, 100)}
    assert [(name, seconds) for name, _, seconds in trials(study)] == [("calm", 4 * width), ("sad", 4 * width)]
    assert traces(study)[0] == {"rating": [(0, 7), (width, 14), (2 * width, 21), (3 * width, 28)]}


def test_carmas_files_join_a_recording_under_a_chosen_name_and_must_share_their_scale(study, tmp_path):
    events = write(tmp_path / "e.csv", "onset,duration,stimulus\n10,4,clips/calm.mp4\n30,4,clips/sad.mp4")
    options = {"events": events, "ratings": tmp_path / "01_*.csv", "columns": "valence=Rating"}
    carma_file(tmp_path / "01_calm.csv", "lines", "calm")
    carma_file(tmp_path / "01_sad.csv", "lines", "sad", top=50)
    with pytest.raises(UserError, match="maximum_value is '50'"):
        imported(study, emg_file(tmp_path), **options)
    carma_file(tmp_path / "01_sad.csv", "lines", "sad")
    with pytest.raises(UserError, match="gives the range as -100 to 100"):
        imported(study, emg_file(tmp_path), rating_range=(1, 9), **options)
    imported(study, emg_file(tmp_path), **options)
    assert scales(study) == {"valence": (-100, 100)} and all(traces(study))


@needs_faults
def test_a_renamed_carma_export_gives_one_scale_with_its_range(study):
    imported(study, ratings=FAULTS / "carma-columns" / "ratings.csv")
    assert score(study).scales[["low", "high"]].to_numpy().tolist() == [[-100, 100]]


@needs_faults
def test_the_edges_of_a_channel_of_codes_give_the_trials_of_every_code(study):
    folder = FAULTS / "marker0"
    imported(study, folder / "muse.csv", kind="eeg", channels="", rate=None, codes=folder / "edges.csv")
    source = pd.read_csv(folder / "muse.csv")
    expected = source.query("Marker0 > 0")["timestamps"] - 1000
    assert len(expected) == 8 and onsets_in(study) == pytest.approx(expected.tolist(), abs=0.001)


@pytest.mark.parametrize(
    ("rest", "levels", "edge", "lag"),
    [(0, (1, 200), "rising", 0), (0, (1, 200), "falling", 6), (255, (254, 3), "falling", 0), (0, (0.4, 3.3), "up", 0)],
)
def test_an_edge_is_each_change_from_or_to_the_resting_level(study, tmp_path, rest, levels, edge, lag):
    line = np.full(11_000, rest, float)
    for onset, code in zip(ONSETS, CODES, strict=True):
        line[round(onset * 100) :][:600] = levels[code - 1]  # held for longer than the rest lasts
    codes = write(tmp_path / "c.csv", f"channel,edge,duration\nport,{edge},1")
    imported(study, emg_file(tmp_path, port=line), codes=codes)
    assert onsets_in(study) == pytest.approx(ONSETS + lag)


def test_a_noisy_line_with_pulses_of_two_heights_is_refused(study, tmp_path):
    line = np.random.default_rng(0).normal(0, 0.01, 11_000)
    for onset, code in zip(ONSETS, CODES, strict=True):
        line[round(onset * 100) :][:5] += (2, 5)[code - 1]
    with pytest.raises(UserError, match="no pulse line"):
        imported(
            study, emg_file(tmp_path, port=line), codes=write(tmp_path / "c.csv", "channel,edge,duration\nport,up,1")
        )


def test_names_that_look_like_missing_values_stay_text(study, tmp_path):
    names = ["NA", "null", "None", "nan", "NaN"]
    listed = "".join(f"{10 * number + 10},3,{name},{name},{name}\n" for number, name in enumerate([*names, "n/a"]))
    rated = "".join(f"{name},{second},{second + 1}\n" for name in names[:4] for second in range(3))
    listed = listed.replace("NaN,NaN,NaN", "#1,NA,NA")
    events = write(tmp_path / "e.csv", "onset,duration,stimulus,label,block\n" + listed)
    ratings = write(tmp_path / "r.csv", "stimulus,time,valence\n" + rated)
    imported(study, emg_file(tmp_path), "NA", events=events, ratings=ratings)
    results = score(study)
    for found in (results.trials, results.emg):
        assert found["stimulus"].tolist()[:4] == found["block"].tolist()[:4] == names[:4]
        assert found["label"].tolist()[:4] == ["na", "null", "none", "nan"] and set(found["participant"]) == {"NA"}
    assert set(results.ratings["stimulus"]) == set(names[:4]) and trials(study, "NA")[-1][0] == ""


def test_the_tables_of_an_import_are_read_in_the_studys_code_page(study, tmp_path):
    write(study.folder / "study.yaml", "format: 1\nimported: true\nlanguage: pl")
    (tmp_path / "e.csv").write_bytes("onset,duration,stimulus\n10,3,łąka\n".encode("cp1250"))
    imported(study, emg_file(tmp_path), events=tmp_path / "e.csv")
    assert trials(study) == [("łąka", 10, 3)]


@pytest.mark.parametrize(
    ("table", "options", "told"),
    [
        ("events", {"rating_range": (1, 9)}, "--rating-range has no effect without --ratings"),
        ("events", {"rating_gaps": "hold"}, "--rating-gaps has no effect without --ratings"),
        ("events", {"columns": "label=mood"}, "there is no column 'mood'"),
        ("events", {"columns": "lable=kind"}, "lable=kind has no effect"),
        ("events", {"columns": "time=kind"}, "time=kind has no effect"),
        ("events", {"columns": "participant="}, "there is no column 'participant'"),
        ("codes", {"first_onset": 5}, "both place the trials"),
        ("codes", {"columns": "edge=kind"}, "a code has only its onset"),
        (None, {"columns": "onset=a"}, "--columns is for the tables"),
        ("ratings", {"unit": "uV"}, "--unit has no effect without a recording"),
        ("ratings", {"kind": "emg"}, "--as has no effect"),
        ("ratings", {"first_onset": 0}, "--first-onset has no effect"),
        ("ratings", {"rating_range": (9, 1)}, "Give the low end first"),
        ("ratings", {"columns": "onset=time"}, "onset=time has no effect"),
    ],
)
def test_an_option_that_would_have_no_effect_is_refused(study, tmp_path, table, options, told):
    path = write(tmp_path / "t.csv", RATED if table == "ratings" else "onset,code,duration,kind\n10,1,3,falling")
    with pytest.raises(UserError, match=re.escape(told)):
        imported(
            study, None if table == "ratings" else emg_file(tmp_path), **options, **({table: path} if table else {})
        )


@pytest.mark.parametrize("with_recording", [False, True])
def test_another_range_on_importing_again_is_refused(study, tmp_path, with_recording):
    options = {"ratings": write(tmp_path / "r.csv", RATED)}
    if with_recording:
        events = write(tmp_path / "e.csv", "onset,duration,stimulus\n10,5,film")
        options |= {"recording": emg_file(tmp_path), "events": events}
    imported(study, rating_range=(1, 9), **options)
    assert "nothing was changed" in imported(study, rating_range=(1, 9), **options)
    with pytest.raises(UserError, match="To replace it"):
        imported(study, rating_range=(0, 10), **options)


def test_a_corrected_table_moves_a_file_that_joined_the_session_by_it(study, tmp_path):
    def events(shift):
        return write(tmp_path / "e.csv", "onset,duration\n" + "".join(f"{onset + shift},3\n" for onset in ONSETS))

    imported(study, emg_file(tmp_path), events=events(0))
    second = emg_file(tmp_path, ONSETS + 2, name="second.csv")
    for shift in (1, 2):
        imported(study, second, channels="1=zygomaticus", events=events(shift))
    starts = [stream.times[0] for stream in study.session("01").runs()[0].recordings()]
    assert sorted(starts) == pytest.approx([-2, 0], abs=1e-6)


def test_answers_without_a_recording_are_ordered_by_trial_and_none_is_placed_by_guess(study):
    rows = "participant,trial,stimulus,valence\nA,2,b,5\nA,1,a,3\nB,1,a,3\nB,,b,4\nB,3,c,4"
    told = affectrig("import", study.folder, "--events", write(study.folder / "t.csv", rows), fails=True)
    assert "line 5: this trial has no number" in told and not study.session("B").exists()
    assert [attempt.trial.stimulus_id for attempt in study.session("A").attempts()] == ["a", "b"]
