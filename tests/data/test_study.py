import json
from itertools import permutations

import numpy as np
import pytest
from PIL import Image

from omnisal.data.layouts import read_gaze_set
from omnisal.errors import UserError
from tests.data.folders import gaze_of, picture, study, write

HEADER, PIXELS = "image,observer,yaw,pitch\n", "image,observer,x,y\n"
CLEAN = HEADER + "room,anna,-120.5,10.25\nroom,bo,170,0\nroom,anna,30,-5.5\n"
EXPECTED = {"room": [[[-120.5, 10.25], [30, -5.5]], [[170, 0]]]}


def read(root, table, **options):
    return gaze_of(read_gaze_set(study(root, table, **options)))


@pytest.mark.parametrize(
    "table",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "sep=;\nStudy 3, room, March 2024\n\n" + CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").upper(),
        CLEAN.replace("\n", ",,\n\n,,,\n"),
        CLEAN.replace(HEADER, "File name,Participant ID,Yaw (deg),Pitch [°]\n,,deg,deg\n"),
        CLEAN.replace("room,bo", HEADER + "images\\Room.JPG,bo").replace("room,anna,30", "room.jpg,Anna,30"),
        CLEAN.replace("-", "−").replace("anna", '"a;b;c"'),
        'pitch,ms,yaw,observer,image\n"10,25",1,"-120,5",a,room\n0,,170,b,room\n"-5,5",3,30,a,room',
    ],
)
def test_tables_as_people_save_them_give_the_same_gaze(tmp_path, table):
    assert read(tmp_path, table) == EXPECTED


def test_pixels_and_degrees_agree(tmp_path):
    yaw, pitch = np.random.default_rng(0).uniform((-180, -90), (180, 90), (50, 2)).T
    rows = "".join(f"room,a,{(a + 180) / 360 * 128},{(90 - b) / 180 * 64}\n" for a, b in zip(yaw, pitch, strict=True))
    np.testing.assert_allclose(read(tmp_path, PIXELS + rows)["room"][0], np.stack([yaw, pitch], -1), atol=1e-3)


def test_pixels_are_of_the_picture_as_displayed(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    picture(tmp_path / "images/turned.jpg", (128, 64), exif=exif)
    tags = {"CroppedAreaImageWidth": 200, "CroppedAreaImageHeight": 100, "FullPanoWidth": 400, "FullPanoHeight": 200}
    tags |= {"CroppedAreaLeft": 200, "CroppedAreaTop": 20}
    attributes = " ".join(f'GPano:{name}Pixels="{value}"' for name, value in tags.items())
    xmp = (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        f'<rdf:Description xmlns:GPano="http://ns.google.com/photos/1.0/panorama/" {attributes}/></rdf:RDF></x:xmpmeta>'
    )
    picture(tmp_path / "images/crop.jpg", (50, 100), xmp=xmp.encode())
    gaze = read(tmp_path, PIXELS + "turned,a,96,16\ncrop,a,50,15\n", names=())
    assert gaze == {"crop": [[[90, 45]]], "turned": [[[90, 45]]]}


@pytest.mark.parametrize("cell", ['"1,536.0"', '"1.536,0"', "1 536", "1.536e3"])
def test_thousands_are_read_where_they_are_clear(tmp_path, cell):
    assert read(tmp_path, f"{PIXELS}room,a,{cell},256\n", size=(1024, 2048)) == {"room": [[[90, 45]]]}


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (HEADER + "room,a,10,0\nroom,a,270,0", r"line 3: yaw runs to 270.*0\.\.360"),
        (HEADER + "room,a,10,0\nroom,a,-10,150", "line 3.*out of range.*swapped"),
        (HEADER + "room,a,10,0\nroom,a,0,200", r"\(0, 200\) is out of range: yaw"),
        (HEADER + "room,a,10,0\nroom,a,0,200\nroom,a,1,200", "2 of this picture's 3 fixations"),
        (CLEAN + "room,a,1,-", "line 5: pitch is '-'"),
        (PIXELS + "room,a,20,120", "line 2.*0..128.*swapped"),
        (PIXELS + "room,a,900,500", r"line 2.*out of range.*room\.jpg$"),
        (PIXELS + 'room,a,"1,200",50', "line 2: 1,200 could be 1200"),
        (PIXELS + "".join(f"room,a,{n / 40},0.5\n" for n in range(40)), "in pixels"),
        (HEADER + "".join(f"room,a,{n / 10 - 2},0.5\n" for n in range(40)), "radians"),
        (HEADER + "room,a,10,5,3,5", "line 2: 6 cells.*decimal commas"),
        (HEADER + "room,a,NaN,0", "line 2: yaw is 'NaN'"),
        (HEADER + "room,a,1", "line 2: pitch is empty"),
        (HEADER + "room,a,1,1\n,,2,2", "line 3: image is empty"),
        (CLEAN + "hall,a,1,1", r"not in images/: 'hall' \(line 5\)"),
        ("image,observer,lon,lat\nroom,a,1,1", "needs a header.*'lon'"),
        ("image,observer,yaw (rad),pitch (rad)\nroom,a,1,1", "needs a header"),
        ("image,observer,yaw,pitch,Yaw\nroom,a,1,1,2", "two columns could be yaw"),
        (HEADER, "no fixations"),
    ],
)
def test_bad_and_ambiguous_tables_name_the_cause(tmp_path, table, cause):
    with pytest.raises(UserError, match=f"fixations.csv.*{cause}"):
        read(tmp_path, table)


def test_names_are_matched_loosely_but_never_guessed(tmp_path):
    names = ("007.jpg", "a.jpg", "a.png", "cafe\u0301 1.jpg", "=1+1.jpg")
    table = HEADER + "".join(f"{name},o,0,0\n" for name in ("7", "a.jpg", "A.PNG", "Café\xa01", "=1+1"))
    assert list(read(tmp_path, table, names=names)) == ["007", "=1+1", "a.jpg", "a.png", "cafe\u0301 1"]
    with pytest.raises(UserError, match=r"'a' could be a\.jpg or a\.png"):
        read(tmp_path, table + "a,o,0,0", names=names)


def test_splits_are_fixed_until_a_file_gives_them(tmp_path):
    study(tmp_path, HEADER + "".join(f"{name},o,0,0\n" for name in "abcde"), [f"{name}.jpg" for name in "abcde"])
    assert read_gaze_set(tmp_path).splits == {"train": ["a", "c", "d"], "val": ["b"], "test": ["e"]}
    write(tmp_path / "splits.json", "\ufeff" + json.dumps({"Train": ["E.jpg"], "validation": None, "test": ["a"]}))
    assert read_gaze_set(tmp_path).splits == {"train": ["e"], "val": [], "test": ["a"]}
    write(tmp_path / "splits.json", '{"test": ["a"], "test": ["b"]}')
    with pytest.raises(UserError, match="'test' twice"):
        read_gaze_set(tmp_path)


def test_a_picture_that_nobody_saw_is_left_out_with_a_warning(tmp_path, caplog):
    assert read(tmp_path, CLEAN, names=("room.jpg", "spare.jpg")) == EXPECTED
    assert "without gaze: spare.jpg" in caplog.text


@pytest.mark.parametrize("cells", [["wall", "door", "sign"], list("123456789")])
@pytest.mark.parametrize(("separator", "inner"), list(permutations("\t;|,", 2)))
def test_an_extra_column_may_hold_any_other_separator(tmp_path, separator, inner, cells):
    header, *rows = CLEAN.replace(",", separator).splitlines()
    lines = [f"{header}{separator}seen", *(row + separator + inner.join(cells) for row in rows)]
    assert read(tmp_path, "\n".join(lines)) == EXPECTED
