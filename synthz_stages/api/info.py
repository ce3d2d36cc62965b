"""What a file holds and how it was made, and what this installation can do."""

import importlib.util
import os
import zipfile
from pathlib import Path
from typing import Any

from ..core.archive import archive_format
from ..core.errors import SynthZError
from ..core.files import is_file
from ..core.version import __version__
from ..io.pdf_file import read_provenance
from ..io.pdf_folder import MANIFEST
from ..kernels import describe_backends
from ..model.file import read_model
from ..model.model import Model
from .loading import load_model

_BULKY = ("population", "mag_density", "reweighting")
_EXTRAS = {"train": "tensorflow", "fsps": "fsps", "cuda": "cupy"}


def describe_model(model: Model) -> dict[str, Any]:
    survey, network = model.survey, model.network
    return {
        "survey": survey.name,
        "fingerprint": model.fingerprint,
        "bands": {band.name: f"{band.filter}, columns {band.value} and {band.error}" for band in survey.bands},
        "unit": survey.catalog.unit,
        "z_max": survey.z_max,
        "magnitudes": f"{model.mag_range[0]:.1f} to {model.mag_range[1]:.1f} in {survey.reference_band}",
        "network": f"{'-'.join(map(str, network.sizes))}, {network.activation}, {network.n_comp} components",
        "noise": "trained in" if model.noise_trained else "marginalised when estimating",
        "offset_mag": dict(zip(survey.band_names, model.calibration.offset_mag.round(4).tolist(), strict=True)),
        "properties": ", ".join(item.name for item in model.properties) or "none",
        **{key: value for key, value in model.provenance.items() if key not in _BULKY},
    }


def info(path: Any = None) -> dict[str, Any]:
    """The provenance of a model or of PDFs, stored or in memory; with neither, the available backends and extras."""
    if path is None:
        extras = {
            name: "installed" if importlib.util.find_spec(module) else "not installed"
            for name, module in _EXTRAS.items()
        }
        return {"synthz_version": __version__, "backends": describe_backends(), "extras": extras}
    if hasattr(path, "synthz_provenance"):
        return dict(path.synthz_provenance)
    if not (isinstance(path, str | os.PathLike) and (is_file(path) or is_file(Path(path) / MANIFEST))):
        return describe_model(load_model(path))
    if Path(path).suffix == ".npz" or zipfile.is_zipfile(path):
        from .combine_files import FORMATS, describe_combination  # imports SciPy, which `estimate` need not wait for

        return describe_combination(path) if archive_format(path) in FORMATS else describe_model(read_model(path))
    if provenance := read_provenance(path):
        return provenance
    raise SynthZError(f"{path} is neither a SynthZ model nor a file of PDFs that SynthZ wrote.")
