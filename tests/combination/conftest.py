"""Two made-up codes whose mistakes are known."""

from dataclasses import dataclass

import numpy as np
import pytest
import qp
from scipy.stats import norm

import synthz_stages as sz
from synthz_stages.evaluation.histograms import Histograms, ensemble_tables
from synthz_stages.evaluation.metrics import score_galaxies

EDGES = np.linspace(0, 2, 201)


def gaussians(centre, width, ids=None, form="hist"):
    centre, width = centre[:, None], np.broadcast_to(width, centre.shape)[:, None]
    if form == "hist":
        pdfs = qp.hist.create_ensemble(EDGES, np.diff(norm.cdf(EDGES, centre, width)))
    elif form == "interp":
        grid = np.expm1(np.linspace(0, np.log(3), 150))
        pdfs = qp.interp.create_ensemble(grid, norm.pdf(grid, centre, width))
    elif form == "quant":
        levels = np.linspace(0.005, 0.995, 60)
        pdfs = qp.quant.create_ensemble(levels, norm.ppf(levels, centre, width))
    elif form == "mixmod":
        pdfs = qp.mixmod.create_ensemble(centre.repeat(2, 1), width.repeat(2, 1), np.full((len(centre), 2), 0.5))
    else:
        pdfs = qp.Ensemble(qp.stats.norm, data={"loc": centre, "scale": width})
    if ids is not None:
        pdfs.set_ancil({"id": ids})
    return pdfs


@dataclass
class Galaxies:
    """Both codes are low by 0.1 around z = 1; `sharp` scatters by 0.03 and `broad` by 0.06."""

    ids: np.ndarray
    redshift: np.ndarray
    noise: np.ndarray

    @classmethod
    def draw(cls, n, seed):
        rng = np.random.default_rng(seed)
        return cls(2**55 + 10**6 * seed + np.arange(n), rng.uniform(0.3, 1.6, n), rng.standard_normal((2, n)))

    def __getitem__(self, rows):
        return Galaxies(self.ids[rows], self.redshift[rows], self.noise[:, rows])

    @property
    def truth(self):
        return {"id": self.ids, "z_spec": self.redshift}

    @property
    def biased(self):
        return self.redshift - 0.1 * np.exp(-0.5 * ((self.redshift - 1) / 0.2) ** 2)

    def sharp(self, form="hist"):
        return gaussians(self.biased + 0.03 * self.noise[0], 0.03, self.ids, form)

    def broad(self, form="hist"):
        return gaussians(self.biased + 0.06 * self.noise[1], 0.06, self.ids, form)

    def members(self):
        return [self.sharp(), self.broad()]


def as_histograms(pdfs):
    tables = ensemble_tables(pdfs)
    return Histograms.from_tables(tables["meta"], tables["data"])


def scores(pdfs, redshift):
    histograms = as_histograms(pdfs)
    return score_galaxies(histograms, histograms.point("zmedian"), np.asarray(redshift)).metrics()


def density(pdfs):
    return as_histograms(pdfs).density


def write(pdfs, path):
    pdfs.write_to(str(path))
    return path


@pytest.fixture(scope="session")
def known():
    return Galaxies.draw(1200, 1)


@pytest.fixture(scope="session")
def new():
    return Galaxies.draw(500, 2)


@pytest.fixture(scope="session")
def stack(known):
    return sz.fit_stack(known.members(), known.truth, trees=30)


@pytest.fixture(scope="session")
def stacked(stack, new):
    return sz.apply_stack(stack, new.members())


@pytest.fixture(scope="session")
def cosmos_templates():
    """Some of the paper's own templates, which RAIL ships."""
    from rail.utils.path_utils import RAILDIR

    return ",".join(
        f"{RAILDIR}/rail/examples_data/estimation_data/data/SED/{one}"
        for one in ("Ell[147]*", "S?_A_0*", "SB[0369]_A*")
    )
