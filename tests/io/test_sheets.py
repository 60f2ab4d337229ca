import random

from omnisal.io.sheets import read_csv, write_csv


def test_a_line_break_in_a_name_starts_no_row(tmp_path):
    write_csv(tmp_path / "a.csv", ["image", "cc"], [["a\r=1", 0.5], ["b\n=1", None], ["c\r\n", 1]])
    assert (tmp_path / "a.csv").read_bytes() == b'image,cc\n"a\r=1",0.5\n"b\n=1",\n"c\r\n",1\n'


def test_any_name_comes_back_in_one_cell(tmp_path):
    draw = random.Random(0)
    names = ["a" + "".join(draw.choices('=,"\r\n\t b', k=4)) for _ in range(200)]
    write_csv(tmp_path / "a.csv", ["cc", "image"], ([1, name] for name in names))
    assert read_csv(tmp_path / "a.csv") == [{"cc": "1", "image": name} for name in names]
