import pytest

from omnisal.errors import UserError
from omnisal.io.scanpaths import read_scanpaths

CLEAN = "Idx, longitude, latitude, start timestamp\n0,0.75,0.5,316.5\n1,0.5,0.25,600.25\n0,0.25,0.75,20.5\n"
EXPECTED = [[[90, 0], [0, 45]], [[-90, -45]]]


def read(tmp_path, text):
    path = tmp_path / "HEscanpath_1.txt"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return [observer.tolist() for observer in read_scanpaths(path)]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").upper(),
        CLEAN.replace(",", " "),
        CLEAN.replace("\n", ",,\n\n,,,\n"),
        "Study 3, exported 2024\n\n" + CLEAN,
        CLEAN.split("\n", 1)[1],
        CLEAN.replace("\n", ",1;2;3;4;5;6\n"),
        CLEAN.split("\n", 1)[1].replace("\n", ",wall|door|sign\n"),
        "latitude,idx,longitude\n0.5,0,0.75\n0.25,1,0.5\n0.75,0,0.25",
        'Idx,longitude,latitude\n0,"0,75","0,5"\n1,"0,5","0,25"\nIdx,longitude,latitude\n0,"0,25","0,75"\n',
    ],
)
def test_files_as_people_save_them_give_the_same_gaze(tmp_path, text):
    assert read(tmp_path, text) == EXPECTED


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN + "1,0.3", "line 5: expected"),
        (CLEAN + "1,nan,0.5,9", "line 5: expected"),
        (CLEAN + "1,120,-30,9", "line 5: longitude and latitude must lie in 0..1"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("", "no rows"),
    ],
)
def test_bad_files_name_the_cause(tmp_path, text, cause):
    with pytest.raises(UserError, match=f"HEscanpath_1.txt.*{cause}"):
        read(tmp_path, text)


def test_an_observer_saved_twice_counts_once(tmp_path):
    rows = [f"{index},0.{index + 1},0.5\n" for index in range(5)]
    assert [len(points) for points in read(tmp_path, "".join(rows[:-1] + rows + rows))] == [5]


def test_longitude_wraps_and_latitude_is_clamped(tmp_path):
    assert read(tmp_path, "0,1.025,-0.01") == [[[-171, 90]]]
