import shutil

import pandas as pd
import pytest
from python_calamine import load_workbook

from affectrig.config.stimulus_sets.manifests import manifest_from_folder, manifest_from_set
from affectrig.config.stimulus_sets.matching import pick
from affectrig.config.stimulus_sets.norms import NAPS, OASIS
from affectrig.errors import UserError
from tests.lab import DATA, needs_data
from tests.lab.stimuli import picture
from tests.lab.studies import affectrig, write

NAPS_NORMS = DATA / "stimuli" / "naps" / "norms_naps.xls"
OASIS_FOLDER = DATA / "stimuli" / "oasis"


@needs_data
def test_naps_norms_are_those_of_all_raters_also_in_a_copy_with_decimal_commas(tmp_path):
    norms = NAPS.read(NAPS_NORMS)
    assert len(norms) == 1356
    assert (norms[0].id, norms[0].valence, norms[0].arousal) == ("Animals_001_h", 2.5714, 6.4375)
    rows = load_workbook(NAPS_NORMS).get_sheet_by_index(0, load_merged_cells=False).to_python()
    text = "\n".join(";".join(str(cell).replace(".", ",") for cell in row[:23]) for row in rows)
    (tmp_path / "copy.csv").write_text(text, encoding="utf-8")
    assert NAPS.read(tmp_path / "copy.csv") == norms


@needs_data
def test_naps_pictures_are_picked_from_the_labs_copy_and_matched_on_arousal(tmp_path):
    present = [norm.id for norm in NAPS.read(NAPS_NORMS)[::2]]
    for name in present:
        (tmp_path / f"{name}.JPG").touch()
    counts = {"positive": 24, "negative": 24, "neutral": 24}
    report = manifest_from_set(NAPS, tmp_path, NAPS_NORMS, tmp_path / "m" / "m.csv", counts, exclude=["faces"])
    manifest = pd.read_csv(tmp_path / "m" / "m.csv")
    by_label = manifest.groupby("label")
    assert by_label.size().to_dict() == counts and set(manifest["id"]) <= set(present)
    assert all((tmp_path / "m" / file).exists() and "Faces" not in file for file in manifest["file"])
    assert by_label["valence"].max()["negative"] < 4 and by_label["valence"].min()["positive"] > 6
    difference = by_label["arousal"].mean()["positive"] - by_label["arousal"].mean()["negative"]
    assert abs(difference) < 0.1
    assert f"Arousal, positive minus negative: {difference:+.2f}, matched." in report


@needs_data
def test_oasis_keeps_its_published_norms_and_says_what_could_not_be_matched(tmp_path):
    counts = {"positive": 10, "negative": 10, "neutral": 10}
    report = manifest_from_set(OASIS, OASIS_FOLDER, None, tmp_path / "m.csv", counts, match_neutral=True)
    manifest = pd.read_csv(tmp_path / "m.csv", index_col="id")
    published = pd.read_csv(OASIS_FOLDER / "OASIS.csv", lineterminator="\r")
    published = published.set_index(published["Theme"].str.strip()).loc[manifest.index]
    assert manifest["valence"].tolist() == pytest.approx(published["Valence_mean"].tolist(), abs=1e-4)
    assert report[0] == "Found 40 of the 900 OASIS pictures."
    assert any("neutral minus negative" in line and "NOT matched" in line for line in report)
    with pytest.raises(UserError, match="50 positive pictures were asked for"):
        manifest_from_set(OASIS, OASIS_FOLDER, None, tmp_path / "n.csv", {"positive": 50})


@needs_data
@pytest.mark.parametrize("given", ["", "OASIS_database_2016", "OASIS_database_2016/images"])
def test_the_norms_are_found_in_oasis_as_it_unpacks(tmp_path, given):
    unpacked = shutil.copytree(OASIS_FOLDER, tmp_path / "download" / "OASIS_database_2016")
    write(unpacked / "OASIS_bygender.csv", "Theme,Valence_mean_men\nDog 6,5")
    report = manifest_from_set(OASIS, tmp_path / "download" / given, None, tmp_path / "m.csv", {"positive": 2})
    assert report[0] == "Found 40 of the 900 OASIS pictures."


@needs_data
def test_neutral_pictures_are_calm_unless_matching_is_asked_for():
    norms = OASIS.read(OASIS_FOLDER / "OASIS.csv")
    counts = {"positive": 10, "negative": 10, "neutral": 10}
    calm = pick(norms, OASIS.scale, counts)["neutral"]
    assert len(calm) == 10 and all(norm.arousal < 2.2 and abs(norm.valence - 4) < 0.3 for norm in calm)
    matched = pick(norms, OASIS.scale, counts, match_neutral=True)["neutral"]
    assert sum(norm.arousal for norm in matched) / 10 > 4
    with pytest.raises(UserError, match="nothing to match"):
        pick(norms, OASIS.scale, {"positive": 10}, match_neutral=True)


def test_a_folder_is_labelled_by_subfolder_and_an_edited_manifest_is_kept(tmp_path):
    for name in ("positive/1.png", "negative/1.png", "negative/2.png"):
        picture(tmp_path / "set" / name)
    manifest_from_folder(tmp_path / "set", tmp_path / "m.csv")
    manifest = pd.read_csv(tmp_path / "m.csv")
    assert manifest["label"].tolist() == ["negative", "negative", "positive"] and manifest["id"].is_unique
    with pytest.raises(UserError, match="--overwrite"):
        manifest_from_folder(tmp_path / "set", tmp_path / "m.csv")


@needs_data
def test_each_excluded_word_counts_and_one_that_names_nothing_is_refused(tmp_path):
    def picked():
        return set(pd.read_csv(tmp_path / "m.csv")["id"].str.split().str[0])

    manifest_from_set(OASIS, OASIS_FOLDER, None, tmp_path / "m.csv", {"positive": 4, "negative": 4})
    assert {"Dog", "Beach"} <= picked()
    command = ["stimuli", "oasis", OASIS_FOLDER, "-o", tmp_path / "m.csv", "--overwrite"]
    command += ["--positive", 4, "--negative", 4, "--exclude"]
    assert "Did you mean 'dog'?" in affectrig(*command, "dogs", fails=True)
    assert "Excluded" in affectrig(*command, "dog, Beach")
    assert not pd.read_csv(tmp_path / "m.csv")["id"].str.contains("Dog|Beach").any()


def test_a_file_servers_thumbnails_are_no_stimuli(tmp_path):
    for name in ("sad/1.png", "sad/@eaDir/1.png/SYNOPHOTO_THUMB_M.jpg", ".thumbnails/2.png"):
        picture(tmp_path / "set" / name)
    manifest_from_folder(tmp_path / "set", tmp_path / "m.csv")
    assert pd.read_csv(tmp_path / "m.csv")["file"].tolist() == ["set/sad/1.png"]
