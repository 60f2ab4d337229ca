"""Recognising which data set a folder holds."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from omnisal.data import flat_sets, saliency_in_vr, salient360, study
from omnisal.data.folder import SPLITS_FILE, Folder
from omnisal.data.pictures import Eyes, Finding, Gaze, GazeSet, some_of
from omnisal.data.splits import read_splits
from omnisal.errors import UserError

log = logging.getLogger(__name__)

MOST_CAUSES = 4


@dataclass
class Layout:
    title: str
    sign: str
    """A pattern for `Folder.matches` that only this layout's files fit."""
    read: Callable[[Folder, Gaze, Eyes], GazeSet]
    files: str
    source: str = ""
    has_head: bool = False
    has_eyes: bool = False
    as_name: Callable[[str], str] = str

    def __str__(self) -> str:
        return f"{self.title} ({self.files}{self.source and f', from {self.source}'})"


LAYOUTS = (
    Layout("your own study", study.TABLE, study.read_study, "images/ and fixations.csv"),
    Layout(
        "Salient360! 2018",
        salient360.ANY_OF_2018,
        salient360.read_2018,
        "Stimuli/P<id>_<W>x<H>.jpg and HE/Scanpaths/L/HEscanpath_<id>.txt or H/Scanpaths/Hscanpath_<id>.txt",
        "zenodo.org/records/10650505",
        has_head=True,
        has_eyes=True,
        as_name=salient360.as_name,
    ),
    Layout(
        "Salient360! 2017",
        salient360.ANY_OF_2017,
        salient360.read_2017,
        "Images/P<id>.jpg and Scanpaths/SP<id>.txt or HeadSalMaps/SH<id>.bin",
        "salient360.ls2n.fr",
        has_head=True,
        as_name=salient360.as_name,
    ),
    Layout(
        "Saliency in VR",
        saliency_in_vr.RUNS,
        saliency_in_vr.read_saliency_in_vr,
        "img_files/cubemap_<n>.png and vr/cubemap_<n>.pck",
        "vsitzmann.github.io/vr-saliency",
        has_head=True,
    ),
    Layout(
        "SALICON 2017",
        flat_sets.SALICON_2017_GAZE,
        flat_sets.read_salicon_2017,
        "images/<split>/COCO_*.jpg and fixations/<split>/COCO_*.mat",
        "salicon.net/challenge-2017",
    ),
    Layout(
        "SALICON 2015",
        flat_sets.SALICON_2015_GAZE,
        flat_sets.read_salicon_2015,
        "images/<split>/COCO_*.jpg and annotations/fixations_<split>2014.json",
        "salicon.net/download",
    ),
    Layout(
        "OSIE",
        flat_sets.OSIE_GAZE,
        flat_sets.read_osie,
        "stimuli/*.jpg and eye/fixations.mat",
        "github.com/NUS-VIP/predicting-human-gaze-beyond-pixels",
    ),
    Layout(
        "MIT1003",
        flat_sets.MIT1003_GAZE,
        flat_sets.read_mit1003,
        "ALLSTIMULI/*.jpeg and ALLFIXATIONMAPS/*_fixPts.jpg",
        "people.csail.mit.edu/tjudd/WherePeopleLook",
    ),
)


def read_gaze_set(root: Path, gaze: Gaze = "head+eye", eyes: Eyes = "both") -> GazeSet:
    """The data set in `root`, whichever layout it has. A `splits.json` there replaces its own splits."""
    gaze_set = survey(root, gaze, eyes)
    for finding in gaze_set.findings:
        if finding.level == "fatal":
            raise UserError(finding.message if finding.message.startswith(str(root)) else f"{root}: {finding.message}")
    for finding in gaze_set.findings:
        if finding.level == "problem":
            log.warning("%s: %s", root, finding.message)
    return gaze_set


def survey(root: Path, gaze: Gaze = "head+eye", eyes: Eyes = "both") -> GazeSet:
    """As `read_gaze_set`, but goes on past what it can, and leaves that in the findings."""
    for name, value, choices in (("gaze", gaze, get_args(Gaze)), ("eyes", eyes, get_args(Eyes))):
        if value not in choices:
            raise UserError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    folder = Folder(root)
    layout = _recognise(folder)
    if gaze == "head" and not layout.has_head:
        raise UserError(f"{root}: gaze must be head+eye, because {layout.title} has no head tracks")
    if eyes != "both" and (gaze == "head" or not layout.has_eyes):
        raise UserError(f"{root}: eyes must be both, because {layout.title} does not keep {gaze} gaze by eye")
    gaze_set = layout.read(folder, gaze, eyes)
    if not gaze_set.pictures:
        details = "".join(f"{finding.message}; " for finding in gaze_set.findings[:MOST_CAUSES])
        raise UserError(f"{root}: no pictures with {gaze} gaze found; {details}expected {layout}")
    if folder.matches(SPLITS_FILE):
        _use_splits_file(gaze_set, folder.only(SPLITS_FILE), layout)
    return gaze_set


def _recognise(folder: Folder) -> Layout:
    found = [layout for layout in LAYOUTS if folder.matches(layout.sign)]
    if len(found) > 1:
        titles = " and ".join(f"{layout.title} ({folder.matches(layout.sign)[0].string})" for layout in found)
        raise UserError(f"{folder.root}: holds {titles}; name the folder of one data set")
    if not found:
        cause = "no data set found" if folder.root.is_dir() else "no such folder"
        raise UserError(f"{folder.root}: {cause}; expected one of: {'; '.join(map(str, LAYOUTS))}")
    return found[0]


def _use_splits_file(gaze_set: GazeSet, path: Path, layout: Layout) -> None:
    gaze_set.splits, gaze_set.split_rule = None, path.name
    try:
        gaze_set.splits = read_splits(path, gaze_set.pictures, layout.as_name)
    except UserError as error:
        gaze_set.findings.append(Finding("fatal", str(error)))
        return
    listed = {name for names in gaze_set.splits.values() for name in names}
    if unused := [picture.name for picture in gaze_set.pictures if picture.name not in listed]:
        gaze_set.findings.append(Finding("note", f"in no split: {some_of(unused)}"))
