"""`python -m synthz_stages STAGE ...`, which is how ceci runs each stage of a pipeline."""

import gc
import sys

from .core.allocator import keep_freed_memory
from .core.errors import SynthZError

if __name__ == "__main__":
    # Searching RAIL's many modules for garbage, as they load and at exit, is over a third of a stage's start-up.
    gc.disable()
    from .stages import SynthZEstimator

    gc.freeze()
    gc.enable()
    keep_freed_memory()
    try:
        sys.exit(SynthZEstimator.main())  # a class method of ceci's, which finds any stage by its name
    except SynthZError as error:
        sys.exit(f"synthz: error: {error}")
