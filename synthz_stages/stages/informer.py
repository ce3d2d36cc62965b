"""The stage that builds a model."""

from typing import ClassVar

from rail.estimation.informer import CatInformer

from ..core.options.build import BuildOptions
from .base import SynthZStage, parameters, survey_parameter
from .handles import SynthZModelHandle
from .rail_survey import survey_from_config, survey_parameters


class SynthZInformer(SynthZStage, CatInformer):
    """Train on synthetic galaxies. The input gives errors and magnitudes; its redshifts are never read."""

    name = "SynthZInformer"
    entrypoint_function = "inform"
    interactive_function = "synthz_informer"
    outputs: ClassVar = [("model", SynthZModelHandle)]
    config_options: ClassVar = {
        **CatInformer.config_options,
        **survey_parameters(),
        **parameters(BuildOptions),
        "survey": survey_parameter("to use in place of RAIL's bands, filter_list and the like"),
    }

    def run(self) -> None:
        from ..api.build import build  # synthesis takes half a second to import, which every stage would pay

        catalog = None if self.source("input") is None else self.table("input")
        self.model = build(self.config.survey or survey_from_config(self.config), catalog, **self.options(BuildOptions))
        self.add_data("model", self.model)
