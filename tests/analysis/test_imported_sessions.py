import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from affectrig import Study, UserError
from affectrig_analysis import score
from affectrig_analysis.importing.batch import import_files
from affectrig_analysis.importing.importer import import_file
from affectrig_analysis.importing.options import ImportOptions
from tests.lab import DATA, needs_data, vendor
from tests.lab.manual import PAGES, follow
from tests.lab.studies import ready_study, table, write

ONSETS = np.cumsum(np.random.default_rng(0).uniform(9, 14, 12)).round(2)
MARKERS = np.c_[ONSETS, np.tile([1, 2], 6)]
CODES = "code,duration,label\n1,3,positive\n2,3,negative"


@pytest.fixture
def study(tmp_path):
    return ready_study(tmp_path / "study", "imported")


def emg_file(path, start=0.0, ppm=0, rate=200):
    """Its amplitude doubles during each positive trial."""
    signal = vendor.recording(MARKERS, start, ONSETS[-1] + 10, rate, ppm, "status")
    for onset in ONSETS[::2]:
        signal.loc[signal["truth"].between(onset, onset + 3), "corrugator"] *= 2
    return vendor.write_table(path, signal)


def options(**given):
    return ImportOptions(**({"kind": "emg", "channels": "1=corrugator", "rate": 200, "unit": "uV"} | given))


def events_file(path, shift=0.0, rows=slice(None)):
    lines = [f"{t - shift:.2f};3;clip{n % 6};{('Positive', 'negative')[n % 2]};{n}.5" for n, t in enumerate(ONSETS)]
    return write(
        path, "\n".join(["Log of 3 May", "Onset;Duration;Stimulus;trial_type;liking", *lines[rows]]).replace(".", ",")
    )


@needs_data
def test_the_worked_example_in_the_manual_gives_the_published_effect(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(DATA / "emg-mimicry", tmp_path / "emg-mimicry")
    follow(PAGES["importing.md"].partition("## A worked example")[2])
    emg = table(Study("mimicry"), "features/emg")
    assert len(table(Study("mimicry"), "trials")) == emg["corrugator_log_ratio"].count() == 300
    means = emg.pivot_table(["corrugator_log_ratio", "zygomaticus_log_ratio"], "participant", "label")
    corrugator, zygomaticus = (means[name]["happy"] - means[name]["angry"] for name in means.columns.levels[0])
    assert corrugator.mean() == pytest.approx(-0.112, abs=0.0005)
    assert zygomaticus.mean() == pytest.approx(0.033, abs=0.001)
    assert stats.ttest_1samp(corrugator, 0).statistic == pytest.approx(-2.13, abs=0.005)
    tested = table(Study("mimicry"), "effects").query("measure == 'corrugator_log_ratio' and model == 'anova'")
    pair = tested.set_index("contrast").loc["angry - happy", ["estimate", "statistic", "df2"]]
    assert pair.tolist() == pytest.approx([0.112, 2.13, 24], abs=0.005)
    write(Path("mimicry/study.yaml"), {"format": 1, "imported": True, "scoring": {"baseline": 2}})
    by_default = score("mimicry").emg.filter(like="log_ratio")
    assert by_default.isna().sum().to_dict() == {"corrugator_log_ratio": 2, "zygomaticus_log_ratio": 11}


def test_an_events_table_and_a_codes_table_give_the_same_session(study, tmp_path):
    import_file(study, "a", emg_file(tmp_path / "a.csv"), options(events=events_file(tmp_path / "events.csv")))
    import_file(study, "b", emg_file(tmp_path / "b.csv", 0.5), options(codes=write(tmp_path / "codes.csv", CODES)))
    results = score(study)
    first, second = (results.trials[results.trials["participant"] == name] for name in "ab")
    assert first["onset"].tolist() == ONSETS.tolist() and second["onset"].tolist() == pytest.approx(
        ONSETS - 0.5, abs=0.0051
    )
    assert first["liking"].tolist()[:2] == ["0.5", "1.5"] and set(results.trials["attempt"]) == {1}
    means = results.emg.pivot_table("corrugator_log_ratio", "participant", "label")
    assert means.to_numpy() == pytest.approx(np.array([[0, np.log(2)]] * 2), abs=0.06)
    assert not results.simulated and [person.id for person in study.roster.read()] == ["a", "b"]


@pytest.mark.parametrize("by", ["events", "part of the events", "codes", "markers", "the same table"])
def test_a_second_modality_with_the_same_events_joins_the_session(study, tmp_path, by):
    import_file(
        study,
        "a",
        emg_file(tmp_path / "a.csv"),
        options(events=events_file(tmp_path / "e.csv"))
        if by != "codes"
        else options(codes=write(tmp_path / "c.csv", CODES)),
    )
    start = ONSETS[1] + 4 if "part" in by else -7.25
    tables = {"codes": {"codes": tmp_path / "c.csv"}, "markers": {}, "the same table": {"events": tmp_path / "e.csv"}}
    given = tables.get(by, {"events": events_file(tmp_path / "e2.csv", start, slice(2 * ("part" in by), None))})
    import_file(
        study,
        "a",
        emg_file(tmp_path / "b.csv", start, rate=250),
        options(kind="eda", unit="uS", channels="1=palm", rate=250, **given),
    )
    palm = study.session("a").runs()[0].recordings()["eda"]
    assert np.abs(palm.times - vendor.true_times(palm)).max() < 0.005 and len(score(study).trials) == 12


def test_what_does_not_belong_to_a_session_is_refused(study, tmp_path):
    path, events = emg_file(tmp_path / "a.csv"), events_file(tmp_path / "events.csv")
    import_file(study, "a", path, options(events=events))
    assert "nothing was changed" in import_file(study, "a", path, options(events=events))[0]
    with pytest.raises(UserError, match="already in participant a"):
        import_file(study, "b", path, options(events=events))
    with pytest.raises(UserError, match="made with other trials"):
        import_file(study, "a", path, options(events=events_file(tmp_path / "moved.csv", 1)))
    swapped = write(tmp_path / "swapped.csv", events.read_text().replace("clip1", "x").replace("clip2", "y"))
    with pytest.raises(UserError, match="its trials are not those of"):
        import_file(study, "a", emg_file(tmp_path / "b.csv", -1), options(kind="eda", unit="uS", events=swapped))
    assert len(study.sessions()) == len(study.roster.read()) == 1


@pytest.mark.parametrize(
    ("kind", "text", "told"),
    [
        ("events", "onset,duration\n12000,3\n24000,3", "lie outside the recording"),
        ("events", "onset,duration\n12,0", "line 2: the duration is '0'"),
        ("events", 'onset,duration\n"1,234",3', "could be 1234 or 1.234"),
        ("codes", "code,duration\n9,3", "The recording's events are: 1, 2"),
        ("codes", "channel,edge,duration\n1,rising,3", "no pulse line"),
        ("codes", "channel,edge,duration\nStatus,fallin,3", "Did you mean 'falling'?"),
    ],
)
def test_a_faulty_table_is_named_and_leaves_no_session(study, tmp_path, kind, text, told):
    with pytest.raises(UserError, match=re.escape(told)):
        import_file(study, "a", emg_file(tmp_path / "a.csv"), options(**{kind: write(tmp_path / "t.csv", text)}))
    assert not list(study.folder.glob("sessions/sub-*")) and not study.roster.read()


def test_a_pattern_takes_a_folder_with_each_persons_own_table_and_goes_on_past_a_bad_file(study, tmp_path):
    for number, name in enumerate(("P_01", "P_02", "P_03")):
        emg_file(tmp_path / f"{name}_v2 (raw).csv", -number)
        events_file(tmp_path / f"{name}.events", -number)
    (tmp_path / "P_02_v2 (raw).csv").write_text("empty")
    with pytest.raises(UserError, match="could be 'P' or 'P_02'"):
        list(import_files(study, [str(tmp_path / "{participant}_*.csv")], options()))
    given = options(events=tmp_path / "{participant}.events")
    with pytest.raises(UserError, match="P_02_v2"):
        list(import_files(study, [str(tmp_path / "{participant}_v{session} (*).csv")], given))
    assert [str(session) for session in study.sessions()] == [f"participant P_0{n}, session 2" for n in (1, 3)]


@needs_data
def test_real_ratings_in_two_dimensions_come_back_as_they_went_in(study, tmp_path):
    source = pd.read_csv(DATA / "case-ratings" / "sub_1.csv").query("video <= 2")
    source = source.assign(
        stimulus=source["video"], time=source.groupby("video")["jstime"].transform(lambda t: (t - t.min()) / 1000)
    )
    source[["stimulus", "time", "valence", "arousal"]].to_csv(tmp_path / "ratings.csv", index=False)
    events = write(tmp_path / "events.csv", "onset,duration,stimulus\n10,185,1\n60,173,2")
    given = options(events=events, ratings=tmp_path / "ratings.csv", rating_range=(0.5, 9.5))
    import_file(study, "1", emg_file(tmp_path / "a.csv"), given)
    results = score(study)
    means = results.ratings.pivot_table("value", "stimulus", "dimension")[["valence", "arousal"]]
    assert means.to_numpy() == pytest.approx(source.groupby("video")[["valence", "arousal"]].mean().to_numpy())
    assert results.scales[["low", "high"]].to_numpy().tolist() == [[0.5, 9.5]] * 2


@needs_data
def test_centimetres_declared_as_millimetres_are_refused_until_corrected(study, tmp_path):
    path, codes = DATA / "fnirs" / "neuro_run06.snirf", write(tmp_path / "codes.csv", "code,duration\n1,5")
    with pytest.raises(UserError, match=r"implausible geometry.*--spacing-mm"):
        import_file(study, "a", path, ImportOptions(codes=codes))
    import_file(study, "a", path, ImportOptions(codes=codes, spacing_mm=20))
    channels = study.session("a").runs()[0].recordings()["fnirs"].channels
    assert np.median(
        [np.linalg.norm(np.subtract(c.optodes_mm[:3], c.optodes_mm[3:])) for c in channels]
    ) == pytest.approx(20)


@needs_data
def test_options_fill_in_what_a_file_leaves_open_and_do_not_overrule_it(study, tmp_path):
    events = write(tmp_path / "e.csv", "participant_id,onset,duration\nsub-a,6,2\nsub-b,7,2\nsub-b,10,2")
    with pytest.raises(UserError, match="it holds eeg, not emg"):
        import_file(study, "a", DATA / "formats/emotiv/emotivpro_v2.csv", ImportOptions(kind="emg", events=events))
    given = ImportOptions(kind="emg-envelope", unit="mV", gain=1, events=events)
    import_file(study, "a", DATA / "formats/biopac/physio-5.0.1-c.acq", given)
    channels = [channel for stream in study.session("a").runs()[0].recordings() for channel in stream.channels]
    assert [c.unit for c in channels] == ["microsiemens", "microsiemens", "mV", "Volts"] and channels[0].kind == "eda"
    assert len(study.session("a").attempts()) == 1


def test_an_events_table_with_columns_of_our_own_names_is_not_misread(study, tmp_path):
    path, head = emg_file(tmp_path / "emg.csv"), "onset,duration,status,run,delay\n"
    with pytest.raises(UserError, match="another run begins here"):
        import_file(study, "a", path, options(events=write(tmp_path / "e.csv", head + "20,3,,1,\n10,3,,2,")))
    events = write(tmp_path / "e.csv", head + "10,3,complete,1,0.5\n20,3,Interrupted,1,\n30,3,,2,")
    told = " ".join(import_file(study, "a", path, options(events=events)))
    assert "2 trials" in told and "delay, run had no effect" in told and "left out (1)" in told
