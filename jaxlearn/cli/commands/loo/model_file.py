"""The file of a fitted model: a zip archive of one JSON document and some NumPy arrays.

Reading it runs no code from it. Whoever changes its meaning must raise `VERSION`, and keep reading
the earlier ones.
"""

import dataclasses
import io
import json
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxlearn import __version__
from jaxlearn.core.output import replacing
from jaxlearn.loo import Family, Spline
from jaxlearn.loo.families import FAMILIES
from jaxlearn.loo.leave_out.jackknife import LeftOutFits
from jaxlearn.tables.new_rows import Column
from jaxlearn.tables.sheet import require_memory

FORMAT, VERSION = "jaxlearn model", 1
_DOCUMENT = "model.json"
_MOST_ROWS, _LEAST_ROWS, _MOST_ENTRIES = 5000, 200, 2**24


class SavedModel(NamedTuple):
    family_name: str
    family: Family
    target: str
    classes: list[str]
    columns: list[Column]
    width: int | None
    """How many columns the table had, if they had no names."""
    offset: str | None
    exposure: str | None
    splines: dict[str, Spline]
    centre: np.ndarray
    scale: np.ndarray
    fits: LeftOutFits
    """For the features less ``centre``, over ``scale``."""


def rows_to_keep(weights: np.ndarray, coefficients: int) -> np.ndarray:
    """All that count, or a random sample of many. Jackknife+ keeps its guarantee on a sample."""
    rows = np.flatnonzero(weights)
    most = min(max(_MOST_ENTRIES // coefficients, _LEAST_ROWS), _MOST_ROWS)
    return np.sort(np.random.default_rng(0).permutation(rows)[:most])


def save(model: SavedModel, path: Path) -> None:
    settings = {name: np.asarray(value).item() for name, value in vars(model.family).items()}
    document = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": f"jaxlearn {__version__}",
        "family": {"name": model.family_name, "settings": settings},
        "columns": [column._asdict() for column in model.columns],
        "smooth": list(model.splines),
        **{
            name: getattr(model, name)
            for name in ("target", "classes", "width", "offset", "exposure")
        },
    }
    arrays = {"centre": model.centre, "scale": model.scale, **model.fits._asdict()}
    for number, spline in enumerate(model.splines.values()):
        arrays |= {f"{name}_{number}": array for name, array in spline._asdict().items()}
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), json.dumps(document, indent=1))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, np.asarray(array, float), allow_pickle=False)


def load(path: Path) -> SavedModel:
    foreign = ValueError(f"{path} is not a model file; `jaxlearn loo --save` writes one")
    with path.open("rb") as file:
        # Every model file begins with its document, so one that was cut short is still known.
        if _DOCUMENT.encode() not in file.read(64) and not _holds_a_document(file):
            raise foreign
        try:
            with zipfile.ZipFile(file) as archive:
                size = sum(member.file_size for member in archive.infolist())
                require_memory(3 * size, "it", "use a larger machine")
                document = json.loads(archive.read(_DOCUMENT))
                is_ours = isinstance(document, dict) and document.get("format") == FORMAT
                if is_ours and document["version"] <= VERSION:
                    return _checked(_model(document, archive))
        except Exception as error:  # zipfile alone raises six kinds for a changed byte.
            raise ValueError(
                f"{path} is damaged or unreadable ({error}); copy or save it again"
            ) from None
    if not is_ours:
        raise foreign
    raise ValueError(
        f"{path} has version {document['version']} of the model file, and jaxlearn {__version__}"
        f" reads up to version {VERSION}; upgrade jaxlearn"
    )


def _holds_a_document(file: Any) -> bool:
    try:
        return _DOCUMENT in zipfile.ZipFile(file).namelist()
    except (zipfile.BadZipFile, NotImplementedError):
        return False


def _model(document: dict[str, Any], archive: zipfile.ZipFile) -> SavedModel:
    def array(name: str) -> np.ndarray:
        return np.asarray(
            np.load(io.BytesIO(archive.read(f"{name}.npy")), allow_pickle=False), float
        )

    name, fits = document["family"]["name"], LeftOutFits(*map(array, LeftOutFits._fields))
    return SavedModel(
        family_name=name,
        family=dataclasses.replace(FAMILIES[name], **document["family"]["settings"]),  # type: ignore[type-var]
        target=str(document["target"]),
        classes=list(map(str, document["classes"])),
        columns=[
            Column(str(column["name"]), int(column["width"]), list(map(str, column["levels"])))
            for column in document["columns"]
        ],
        width=document["width"],
        offset=document["offset"],
        exposure=document["exposure"],
        splines={
            column: Spline(*(array(f"{field}_{number}") for field in Spline._fields))
            for number, column in enumerate(document["smooth"])
        },
        centre=array("centre"),
        scale=array("scale"),
        fits=fits._replace(counts=fits.counts > 0),
    )


def _checked(model: SavedModel) -> SavedModel:
    family, fits = model.family, model.fits
    widths = {name: spline.transform.shape[1] for name, spline in model.splines.items()}
    features = sum(widths.get(column.name, column.width) for column in model.columns)
    rows, classes = len(fits.y), (family.classes,) * len(family.shape)
    shapes = [(features,), (), (rows, features), (rows,), (rows,)]
    expected = [
        *((*shape, *classes) for shape in shapes),
        (rows,),
        (rows,),
        (features,),
        (features,),
    ]
    if [array.shape for array in (*fits, model.centre, model.scale)] != expected:
        raise ValueError("its arrays do not match its columns")
    if len(model.classes) != family.classes * family.has_labels:
        raise ValueError("its classes do not match its family")
    if any(len(c.levels) - c.width not in ((0, 1) if c.levels else (-1,)) for c in model.columns):
        raise ValueError("its levels do not match its features")
    if not all(
        np.isfinite(x).all() for x in (fits.coef, fits.intercept, model.centre, model.scale)
    ):
        raise ValueError("its coefficients are not finite")
    family.check(fits.y)
    return model
