"""Recordings that were saved as plain tables. test_table_times.py has their time columns."""

import pytest

from affectrig import UserError, read

TABLE = "time,corrugator,zygomaticus\n" + "".join(f"{n / 100:.2f},{n}.5,-0.25\n" for n in range(30))


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        TABLE.replace(",", ";").replace(".", ","),
        TABLE.replace(",", "\t").replace("\n", "\t\r\n"),
        TABLE.replace(",", "  "),
        "Recording 1\n\n" + TABLE.replace("time", "Time (s)").replace("\n", "\n,,\n"),
        TABLE + "0.30,3",
    ],
)
def test_a_signal_table_reads_alike_however_it_was_saved(tmp_path, text):
    (tmp_path / "t.txt").write_bytes(text.encode())
    recording = read(tmp_path / "t.txt")[0]
    assert [channel.name for channel in recording.channels] == ["corrugator", "zygomaticus"]
    assert recording.rate == pytest.approx(100)
    assert recording.samples.tolist() == [[n + 0.5, -0.25] for n in range(30)]


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("1,2\n3,4\n", "no time column"),
        (TABLE.replace("7.5", "lead off", 1), "line 9: 'lead off'"),
        ("a\nb\n", "no recording"),
    ],
)
def test_an_unclear_signal_table_is_refused(tmp_path, text, told):
    (tmp_path / "t.txt").write_text(text)
    with pytest.raises(UserError, match=told):
        read(tmp_path / "t.txt")
