import pytest
from hypothesis import given
from hypothesis import strategies as st

from affectrig import Study, UserError
from affectrig.config.study_file import StudySettings
from affectrig.config.yaml_file import YamlFile
from tests.lab.studies import write

STUDY = """\
format: 1
name: Pictures and films
counterbalance: [pictures, films]
blocks:
  - name: resting
    trial: [{text: {say: "Please sit still.", seconds: 5}}, {stimulus: 180}]
  - name: pictures
    manifest: manifests/pictures.csv
    trial:
      - fixation: 1
      - stimulus: 5
      - question: {name: attentive, text: "Could you watch it carefully?", choices: [yes, no]}
      - likert: {name: valence, points: 10, low: extremely negative, high: extremely positive}
      - rest: [8, 12]
  - name: films
    manifest: manifests/films.csv
    trial:
      - baseline: {seconds: 10, background: white}
      - stimulus
      - affect_grid
  - name: recall
    recall: {of: films, dimensions: [valence, arousal]}
"""
RIG = """\
format: 1
screen: {index: 0, fullscreen: true, background: black}
audio: default
mains_hz: 50
devices:
  eeg:    {kind: eeg, lsl: {name: EmotivDataStream-EEG}}
  emg:    {kind: emg, brainflow: {board: CYTON_BOARD, serial_port: COM4, config: []}, channels: {1: corrugator}}
  fnirs:  {kind: fnirs, file: cobi}
  body:   {file: labchart, channels: {4: {name: palm, kind: eda, unit: uS}}}
  camera: {kind: face, webcam: 0}
triggers:
  - {serial: COM3, box: raw}
  - {lsl: emotiv}
"""


def study_of(folder, text, rig=RIG):
    write(folder / "study.yaml", text)
    write(folder / "rig.yaml", rig)
    return Study(folder)


def test_short_and_long_forms_of_steps_agree_and_survive_saving(tmp_path):
    settings = study_of(tmp_path, STUDY).settings
    long = STUDY.replace("fixation: 1", "Fixation: {Seconds: 1}").replace("rest: [8, 12]", "rest: {seconds: [8, 12]}")
    assert study_of(tmp_path, long).settings == settings
    assert settings.block("pictures").trial[2].choices == ("yes", "no")
    assert settings.block("pictures").trial[4].seconds == (8, 12)
    assert StudySettings.model_validate(settings.model_dump(mode="json")) == settings


def test_a_rig_names_each_kind_of_device(tmp_path):
    rig, _ = study_of(tmp_path, STUDY).rig()
    assert rig.devices["emg"].channels["1"].name == "corrugator"
    assert rig.devices["body"].channels["4"].kind == "eda"
    assert rig.devices["camera"].is_camera and not rig.has_stand_ins
    assert set(Study(tmp_path).rig("simulated")[0].devices) == {"eeg", "fnirs", "emg", "body", "camera"}


@pytest.mark.parametrize(
    ("old", "new", "line", "told"),
    [
        ("counterbalance", "counterbalanse", 3, "Did you mean 'counterbalance'?"),
        ("[pictures, films]", "[pictures, film]", 3, "Did you mean 'films'?"),
        ("fixation: 1", "fixaton: 1", 10, "Did you mean 'fixation'?"),
        ("fixation: 1", "fixation", 10, "'seconds' is missing"),
        ("fixation: 1", "fixation: -1", 10, "no duration"),
        ("fixation: 1", "fixation: {seconds: 1,5}", 10, "decimals with a point"),
        ("fixation: 1", "fixation: {seconds: 1, code: 256}", 10, "1 to 255"),
        ("fixation: 1", "stimulus: 1", 7, "2 stimulus steps"),
        ("points: 10", "poinst: 10", 13, "Did you mean 'points'?"),
        ("[8, 12]", "[12, 8]", 14, "no duration"),
        ("white", "wight", 18, "no colour"),
        ("of: films", "of: flims", 22, "Did you mean 'films'?"),
        ("[pictures, films]", "[films, recall]", 22, "recall could come before"),
        ("name: films", "name: pictures", 15, "two blocks"),
        ("format: 1", "format: 2", 1, "Upgrade affectrig"),
        ("format: 1", "between: {group: [a, A]}\nformat: 1", 1, "two or more different levels"),
        ("      - fixation", "\t- fixation", 10, "Indent with spaces"),
        ("      - fixation", "      – fixation", 11, "plain hyphen"),
        ("      - fixation", "```\n      - fixation", 10, "Remove the lines"),
        ("format: 1", "format:\u00a01", 2, "non-breaking spaces"),
        ("format: 1", "format: 1\nformat: 1", 2, "Keep one of the two"),
        ("points: 10", "text: “bad, very”", 13, "straight quotes"),
    ],
)
def test_a_mistake_is_told_with_its_line_and_remedy(tmp_path, old, new, line, told):
    with pytest.raises(UserError) as error:
        _ = study_of(tmp_path, STUDY.replace(old, new, 1)).settings
    assert f"study.yaml, line {line}: " in str(error.value)
    assert told in str(error.value)


def test_all_mistakes_in_a_rig_are_told_at_once(tmp_path):
    rig = (
        RIG.replace("kind: eeg", "kind: eg").replace("box: raw", "box: biosemy").replace("webcam: 0", "size: [64, 48]")
    )
    with pytest.raises(UserError, match="3 faults") as error:
        study_of(tmp_path, STUDY, rig).rig()
    assert all(f"line {line}:" in str(error.value) for line in (6, 10, 12))


@pytest.mark.parametrize(
    "text",
    [
        "a0: &a0 [1, 1, 1, 1]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12)),
        "format: " + "[" * 5000,
        "name: " + "x" * 600_000,
    ],
    ids=["anchors", "nesting", "size"],
)
def test_endless_files_are_refused(tmp_path, text):
    with pytest.raises(UserError, match=r"limit|depth"):
        _ = study_of(tmp_path, text).settings


@given(st.integers(0, len(STUDY)), st.integers(0, 12), st.text("[]{}:,-&*!#'\"\n 01a", max_size=4))
def test_any_edit_gives_settings_or_a_message(tmp_path, place, removed, added):
    try:
        assert study_of(tmp_path, STUDY[:place] + added + STUDY[place + removed :]).settings.format == 1
    except UserError as error:
        assert "study.yaml" in str(error)


@pytest.mark.parametrize("text", ["[a, b]: 1", "{a: 1}: 2", "words: {{next}}", "? [a, [b]]\n: 1"])
def test_a_list_as_a_key_is_named_with_its_line(tmp_path, text):
    (tmp_path / "study.yaml").write_text(f"format: 1\n{text}\n")
    with pytest.raises(UserError, match="line 2: a list or a set of keys stands where a key should be"):
        YamlFile(tmp_path / "study.yaml")


@pytest.mark.parametrize("values", ["[" + "1," * 240_000, "\n" + "- 1\n" * 60_000 + "]"], ids=["in a line", "in rows"])
def test_too_many_values_are_refused_before_they_are_parsed(tmp_path, values):
    """The parser would complain of the lone bracket."""
    (tmp_path / "study.yaml").write_text(f"format: 1\nblocks: {values}\n")
    with pytest.raises(UserError, match="over the limit of 50,000 values"):
        YamlFile(tmp_path / "study.yaml")
