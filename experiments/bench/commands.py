"""The command line, in real processes."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from experiments.bench.inputs import write_photo
from experiments.bench.table import LINEAR, Check, Line, Row, cost
from experiments.bench.timing import Options, Timing, Work, measure, measure_python
from omnisal.report.gallery import HIGHLIGHTS, SCENE, THUMBNAIL
from omnisal.report.overlay import OVERLAY

OUTPUTS = (".npy", ".png", OVERLAY, SCENE, HIGHLIGHTS, THUMBNAIL)
IMPORTS = {
    "importing torch and timm": "import torch, timm",
    "the same without garbage collection, as the command does": (
        "from omnisal.cli.allocator import lasting_objects\nwith lasting_objects(): import torch, timm"
    ),
}


def _predict(options: Options, photo: Path, count: int) -> Timing:
    """`omnisal predict` on `count` pictures, into a new folder. The output says whether it wrote everything."""
    with tempfile.TemporaryDirectory(dir=photo.parent) as folder:
        out = Path(folder, "out")
        files = [Path(folder, f"{number}.jpg") for number in range(count)]
        for file in files:
            file.hardlink_to(photo)
        timing = measure_python(options, "-m", "omnisal", "predict", *files, "--out", out, "--device", options.device)
        expected = ["index.html", *(file.stem + suffix for file in files for suffix in OUTPUTS)]
        timing.output = Check("all written", all((out / name).exists() for name in expected))
    return timing


def _decode(options: Options, photo: Path) -> Work:
    def decode() -> None:
        with Image.open(photo) as picture:
            picture.load()

    return Work(decode)


def many_pictures(options: Options) -> Iterator[Line]:
    count = options.pictures
    with tempfile.TemporaryDirectory() as folder:
        photo = write_photo(Path(folder, "photo.jpg"))
        few, many = _predict(options, photo, count // 10), _predict(options, photo, count)
        decoding = measure(_decode, options.on_cpu, photo).warm * count
    # Both runs pay for the start-up, so their difference does not.
    seconds = (many.first - few.first) / (count - count // 10) * count
    yield Line(
        f"`omnisal predict` on {count} JPEGs of 5376×2688, after start-up",
        cost(seconds),
        f"decoding with Pillow, scaled from one: {cost(decoding)}",
        f"{seconds / decoding:.1f}× the time",
        Check("≤ 1.5×", seconds <= 1.5 * decoding),
        many.output,
    )
    yield Line(
        "The same, with start-up",
        cost(many.first, many.peak),
        f"a tenth of them: {cost(few.first, few.peak)}",
        f"{many.first / few.first:.1f}× the time, {many.peak / few.peak:.2f}× the memory",
        Check(f"≤ {LINEAR}× and ≤ 1.1×", many.first <= LINEAR * few.first and many.peak <= 1.1 * few.peak),
    )


def start_help(options: Options) -> Iterator[Line]:
    seconds = measure_python(options, "-m", "omnisal", "--help", runs=3).warm
    yield Line("`omnisal --help`", cost(seconds), "", cost(seconds), Check("≤ 0.3 s", seconds <= 0.3))


def start_predict(options: Options) -> Iterator[Line]:
    with tempfile.TemporaryDirectory() as folder:
        photo = write_photo(Path(folder, "photo.jpg"))
        ours = min((_predict(options, photo, 1) for _ in range(2)), key=lambda timing: timing.first)
    for label, code in IMPORTS.items():
        imports = measure_python(options, "-c", code, runs=2)
        more = ours.first - imports.warm
        yield Line(
            "`omnisal predict` on one JPEG of 5376×2688",
            cost(ours.first, ours.peak),
            f"{label}: {cost(imports.warm, imports.peak)}",
            f"{more:+.2f} s",
            Check("≤ +1 s", more <= 1),
            ours.output,
        )


ROWS: dict[str, Row] = {"predict/many": many_pictures, "start/help": start_help, "start/predict": start_predict}
