"""The stage that calibrates a model on spectra."""

from dataclasses import replace
from typing import Any, ClassVar

from rail.core.data import TableHandle

from ..api.loading import load_model
from ..core.options.calibrate import CalibrateOptions
from .base import SynthZStage, parameters, survey_parameter
from .handles import SynthZModelHandle
from .rail_survey import catalog_columns, column_parameters


class SynthZCalibrator(SynthZStage):
    """Improve a model with galaxies whose true redshifts are known. The output is a new model."""

    name = "SynthZCalibrator"
    entrypoint_function = "calibrate"
    interactive_function = "synthz_calibrator"
    parallel = False
    inputs: ClassVar = [("model", SynthZModelHandle), ("input", TableHandle)]
    outputs: ClassVar = [("calibrated_model", SynthZModelHandle)]
    config_options: ClassVar = {
        **SynthZStage.config_options,
        **column_parameters(),
        **parameters(CalibrateOptions),
        "survey": survey_parameter("that gives other columns for the model's bands"),
    }

    def calibrate(self, model: Any, data: Any, **kwargs: Any) -> SynthZModelHandle:
        """Calibrate `model`, which may be a handle or a path, on the table `data`."""
        return self.call(kwargs, model=model, input=data)

    def run(self) -> None:
        from ..api.calibrate import calibrate  # as in the informer, so that other stages start sooner

        model, table = load_model(self.required("model")), self.table("input")
        survey = catalog_columns(self, model.survey, table)
        # RAIL's default name is only a guess, while one that the user set overrules the survey's.
        is_lacking = not table.has(survey.catalog.redshift or "") and not self.config.survey
        if self.is_set("redshift_col") or (is_lacking and table.has(self.config.redshift_col)):
            survey = replace(survey, catalog=replace(survey.catalog, redshift=self.config.redshift_col))
        self.model = calibrate(model, table, survey=survey, **self.options(CalibrateOptions))
        self.add_data("calibrated_model", self.model)
