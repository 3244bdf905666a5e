"""The vendors' text formats: real samples, other versions of each, files cut short, and nonsense."""

from collections import Counter

import bioread
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from affectrig import UserError, read
from affectrig.data.inspection import describe
from tests.lab import DATA, needs_data

FORMATS = DATA / "formats"
NOISE = np.random.default_rng(0).normal(0, 10, (300, 4)).round(3)


def rows(separator, before=lambda n: [], after=lambda n: [], columns=2):
    return "".join(separator.join(map(str, [*before(n), *NOISE[n, :columns], *after(n)])) + "\n" for n in range(300))


def comment(n):
    return {50: ["#* go #2 stop now"], 120: ["#1 7"]}.get(n, [])


LABCHART = "Interval=\t2 ms\nChannelTitle=\tcorr\tzyg\nRange=\t200.0 µV\t2.000 mV\n"
BIOPAC = "x.acq\n2 msec/sample\n2 channels\ncorr\nmicrovolts\nzyg\nmV\n"
OPENBCI = "%OpenBCI Raw EEG Data\n%Number of channels = 4\n%Sample Rate = 500.0 Hz\n%First Column = SampleIndex\n"
SAMPLES = {
    "labchart.txt": LABCHART + rows("\t", lambda n: [n / 500], comment),
    "labchart with commas.txt": (LABCHART + rows("\t", lambda n: [n / 500], comment)).replace(".", ","),
    "labchart with no time.txt": LABCHART + rows("\t", after=comment),
    "labchart with dates.txt": LABCHART + rows("\t", lambda n: ["17/07/2025", f"15:34:{n / 500:06.3f}"], comment),
    "biopac.txt": BIOPAC + "CH1,CH2,\n300,300,\n" + rows(",", after=lambda n: [""]),
    "biopac with time.txt": BIOPAC + "sec\tCH1\tCH2\t\n\t300\t300\t\n" + rows("\t", lambda n: [n / 500]),
    "biopac with commas.txt": (BIOPAC + "CH1\tCH2\n" + rows("\t")).replace(".", ","),
    "openbci 3.txt": OPENBCI + rows(", ", lambda n: [n % 256], lambda n: [0, 0, 0, "12:00:53.329"], 4),
    "openbci 4.txt": OPENBCI
    + rows(", ", lambda n: [n % 256], lambda n: [0, 0, 0, "12:00:53.329", 1557936053329 + 2 * n], 4),
    "brainflow.csv": rows("\t", lambda n: [n % 256], lambda n: [*[0] * 8, f"{1.7e9 + n / 500:.6f}", 5 * (n == 50)], 4),
    "emotiv.csv": "title:x, sampling rate:eeg_500;mot_64\n"
    "Timestamp,EEG.Counter,EEG.Interpolated,EEG.F3,EEG.F4,POW.F3.Theta\n"
    + rows(",", lambda n: [f"{1.6e9 + n / 500:.6f}", n % 128, 0], lambda n: [""]),
    "table.csv": "Time (ms);corr [uV];zyg [uV];Event\n" + rows(";", lambda n: [2 * n], lambda n: ["go" * (n == 50)]),
    "table with units.csv": "time,corr,zyg\nms,uV,uV\n" + rows(",", lambda n: [2 * n]),
    "table with no header.tsv": rows("\t", lambda n: [n / 500]),
}
COBI = (
    "fnirUSB.dll log file\nStart Code:\t1.5\t2\n-2\tBaseline Started\n1.0\t900\t5\t800\t\n-3\tBaseline values\n"
    "0\t900\t0\t800\t\n-4\tBaseline end\n" + "".join(f"{1.5 + n / 2}\t{901 + n}\t6\t801\t\n" for n in range(40))
)


def signals(recording):
    return recording.samples[:, [i for i, channel in enumerate(recording.channels) if not channel.auxiliary][:2]]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("name", SAMPLES)
def test_each_version_of_each_format_gives_the_same_signal(tmp_path, name, encoding):
    (tmp_path / name).write_bytes(SAMPLES[name].replace("\n", "\r\n").encode(encoding))
    contents = read(tmp_path / name)
    (recording,) = contents
    assert signals(recording).tolist() == NOISE[:, :2].tolist() and not contents.notes
    assert recording.times == pytest.approx(np.arange(300) / 500, abs=1e-4)
    if "no header" not in name:
        assert next(channel for channel in recording.channels if not channel.auxiliary).microvolts == 1
    events = {
        "labchart": [(0.1, "go"), (0.1, "stop now"), (0.24, "7")],
        "brainflow.csv": [(0.1, "5")],
        "table.csv": [(0.1, "go")],
    }
    assert [(round(time, 4), value) for time, value in contents.events] == events.get(
        name.split()[0].removesuffix(".txt"), []
    )


@pytest.mark.parametrize("name", SAMPLES)
def test_a_file_cut_within_a_row_gives_its_whole_part_and_says_so(tmp_path, name):
    text = SAMPLES[name]
    cut = text.index(str(abs(NOISE[200, 1])).replace(".", "," if "commas" in name else "."), len(text) // 2) + 2
    (tmp_path / name).write_bytes(text[:cut].encode())
    contents = read(tmp_path / name)
    assert signals(contents[0]).tolist() == NOISE[:200, :2].tolist()
    assert "cut short" in contents.notes[0]


@pytest.mark.parametrize("name", [*SAMPLES, "cobi.nir"])
@given(
    edits=st.lists(
        st.tuples(st.integers(0, 400), st.integers(0, 30), st.text('\t,;\n\r"#-.e09 =%\0', max_size=5)), max_size=3
    ),
    end=st.integers(0, 1500),
)
def test_any_damage_gives_a_result_or_a_message(tmp_path, name, edits, end):
    text = SAMPLES.get(name, COBI)[: end or None]
    for place, removed, added in edits:
        text = text[:place] + added + text[place + removed :]
    (tmp_path / name).write_bytes(text.encode())
    try:
        contents = read(tmp_path / name)
        assert all(len(s.times) == len(s.samples) and len(s.channels) == s.samples.shape[1] for s in contents)
        describe(contents)
    except UserError as error:
        assert name in str(error)


def test_a_time_column_in_an_unknown_unit_is_never_guessed(tmp_path):
    (tmp_path / "t.csv").write_text("time,a,b\n" + rows(",", lambda n: [2 * n]))
    with pytest.raises(UserError, match="seconds or milliseconds"):
        read(tmp_path / "t.csv")
    assert read(tmp_path / "t.csv", rate=500)[0].samples.shape == (300, 2)


def test_labchart_blocks_with_another_range_come_out_in_one_unit(tmp_path):
    (tmp_path / "t.txt").write_bytes((LABCHART + rows("\t") + LABCHART.replace("µV", "mV") + rows("\t")).encode())
    contents = read(tmp_path / "t.txt")
    assert len(contents[0].segments) == len(contents.clocks) == 2
    assert contents[0].samples[300:] == pytest.approx(NOISE[:, :2] * [1000, 1])


def test_cobis_mean_row_is_no_sample_and_its_codes_may_be_any_byte(tmp_path):
    (tmp_path / "a.NIR").write_text(COBI)
    (tmp_path / "a.mrk").write_bytes(b"fnirUSB.dll marker file\nFreq Code:\t23.0\n2.5\tb\t1\n3.5\t\x07\t3\n4\t12\t5\n")
    contents = read(tmp_path / "a.mrk")
    assert contents[0].samples[:3, 0].tolist() == [900, 901, 902] and "cut short" in contents.notes[0]
    assert contents.events == [(2.5, "b"), (3.5, "7"), (4, "12")]


@needs_data
@pytest.mark.parametrize(
    ("name", "samples", "events"),
    [
        ("xdf/clock_resets.xdf", 27_815, 175),
        ("xdf/openbci_two_hosts.xdf", 10_430, 24),
        ("xdf/minimal.xdf", 9, 9),
        ("cobi/test1.nir", 20 + 2351, 181),
        ("cobi/sampleNIR_ss.nir", 20 + 11_163, 0),
        ("emotiv/emotivpro_v2.csv", 3955, 10),
        ("openbci/gui_v6.txt", 22_490, 0),
    ],
)
def test_real_files_have_their_known_counts(name, samples, events):
    described = describe(read(FORMATS / name))
    assert (max(stream["samples"] for stream in described["streams"]), len(described["events"])) == (samples, events)


@needs_data
def test_real_files_have_their_known_channels():
    for name, optodes in (("test1", 16), ("sampleNIR_ss", 18)):
        assert [(c.kind, c.unit) for c in read(FORMATS / "cobi" / f"{name}.nir")[0].channels] == [
            ("fnirs", "intensity")
        ] * 3 * optodes
    emotiv = read(FORMATS / "emotiv" / "emotivpro_v2.csv")
    assert Counter(channel.kind for channel in emotiv[0].channels)["eeg"] == 14
    assert emotiv[0].channel("AF3").tolist() == pd.read_csv(emotiv.files[0], skiprows=1)["EEG.AF3"].tolist()
    assert emotiv[0].rate == pytest.approx(128, rel=0.01) and emotiv.events[0].value == "test_marker"
    openbci = read(FORMATS / "openbci" / "gui_v6.txt")[0]
    assert [c.unit for c in openbci.channels if not c.auxiliary] == ["uV"] * 8
    assert openbci.rate == pytest.approx(250, rel=0.01) and openbci.samples[0, 0] == 61379.36


@needs_data
def test_a_real_labchart_export_has_its_blocks_comments_and_units():
    contents = read(FORMATS / "labchart" / "six_blocks.txt")
    (recording,) = contents
    assert (len(recording.times), len(recording.segments), len({e.time for e in contents.events})) == (36_000, 6, 311)
    assert [channel.unit for channel in recording.channels[:5]] == ["V", "", "mV", "cmH2O", "L/min"]
    assert contents.events[0] == (pytest.approx(2.43 - 0.5), "INSPI")


@needs_data
def test_real_biopac_files_are_what_bioread_reads_and_a_short_export_says_so():
    paths = list((FORMATS / "biopac").glob("*.acq"))
    assert paths
    for path in paths:
        ours = {c.name: stream.samples[:, i] for stream in read(path) for i, c in enumerate(stream.channels)}
        for channel in bioread.read(str(path)).channels:
            assert ours[channel.name.strip()].tolist() == channel.data.tolist()
    export = read(FORMATS / "biopac" / "facial_emg_export.txt")
    assert export[0].samples.shape == (13_150, 15) and export[0].rate == 1000 and "cut short" in export.notes[0]


@needs_data
def test_a_cut_acq_file_gives_its_whole_part(tmp_path):
    whole = FORMATS / "biopac" / "r42_test.acq"
    (tmp_path / "cut.acq").write_bytes(whole.read_bytes()[:60_000])
    contents = read(tmp_path / "cut.acq")
    count = len(contents[0].times)
    assert 1000 < count < len(read(whole)[0].times) and "cut short" in contents.notes[0]
    assert (contents[0].samples == read(whole)[0].samples[:count]).all()


@needs_data
def test_real_tables_have_their_known_counts():
    eyes = read(DATA / "eeg" / "eye-state.arff", rate=128)[0]
    assert eyes.samples.shape == (14_980, 15) and [channel.kind for channel in eyes.channels] == ["eeg"] * 14 + [
        "other"
    ]
    swings = np.abs(eyes.samples[:, :14] - np.median(eyes.samples[:, :14], axis=0)).max(axis=1)
    assert sorted(np.argsort(swings)[-4:]) == [898, 10_386, 11_509, 13_179]
    assert [len(read(path, rate=128)[0].times) for path in (DATA / "eeg").glob("S13*")] == [38_252] * 2


def test_rows_of_nan_stay_samples_so_that_later_times_stay_right(tmp_path):
    (tmp_path / "t.txt").write_bytes((LABCHART + "NaN\tNaN\n" * 100 + rows("\t", after=comment)).encode())
    contents = read(tmp_path / "t.txt")
    assert contents[0].samples[150].tolist() == NOISE[50, :2].tolist() and contents.events[0].time == pytest.approx(0.3)


@pytest.mark.parametrize(("name", "late"), [("event", "7"), ("marker", "go"), ("marker", "7")])
def test_a_column_of_codes_gives_events_however_late_the_first_comes(tmp_path, name, late):
    (tmp_path / "t.csv").write_text(f"a,b,{name}\n" + rows(",", after=lambda n: [late if n in (250, 251) else 0]))
    assert read(tmp_path / "t.csv", rate=500).events == [(0.5, late)]


def test_a_rate_never_overrules_a_time_column(tmp_path):
    (tmp_path / "t.csv").write_text("time (s),a,b\n" + rows(",", lambda n: [n / 50 + 30 * (n > 149)]))
    assert len(read(tmp_path / "t.csv", rate=50)[0].segments) == 2
    with pytest.raises(UserError, match="gives 50 Hz, and --rate says 100"):
        read(tmp_path / "t.csv", rate=100)


def test_emotiv_takes_only_its_own_marker_file(tmp_path):
    for day in ("05", "06"):
        (tmp_path / f"x_2020.11.{day}T10.00.00.json").write_text('{"Markers": []}')
    (tmp_path / "x_2020.11.06T10.00.00.md.csv").write_text(SAMPLES["emotiv.csv"])
    assert read(tmp_path / "x_2020.11.06T10.00.00.md.csv").files[1].name == "x_2020.11.06T10.00.00.json"
