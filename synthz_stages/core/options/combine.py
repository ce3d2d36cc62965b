"""Options of `combine`."""

from dataclasses import dataclass

from ..errors import SynthZError, refuse_unknown
from ..grid import MAX_REDSHIFT
from .base import Options, SeedOptions, ThreadOptions, TrustOptions, option
from .evaluate import POINT_ESTIMATES, JoinColumns
from .files import PDF_FORMS

METHODS = ("auto", "forest", "blend", "pool", "weighted", "mean", "best")
LEARNERS = ("template", "forest", "network")
MAX_STACK_BINS = 2000
MAX_MEMBERS = 50


@dataclass(frozen=True, kw_only=True)
class ForestOptions(SeedOptions):
    trees: int = option(100, "trees in each forest", within=(5, 2000))


@dataclass(frozen=True, kw_only=True)
class StackerOptions(ForestOptions):
    method: str = option(
        "auto",
        "how members are combined; auto chooses among forest, blend, pool and best on held-out objects",
        choices=METHODS,
    )


@dataclass(frozen=True, kw_only=True)
class FoldOptions(Options):
    folds: int = option(5, "folds of cross-fitting", within=(2, 20))


@dataclass(frozen=True, kw_only=True)
class SchemeOptions(FoldOptions):
    scheme: str = option(
        "crossfit",
        "crossfit uses every object at both levels; split gives half to the members and half to the stacker",
        choices=("crossfit", "split"),
    )
    repeats: int = option(1, "random partitions, whose results are averaged", within=(1, 1000))


@dataclass(frozen=True, kw_only=True)
class JoinOptions(Options):
    join: str = option(
        "id", "how members' rows are matched; position is for members without ids", choices=("id", "position")
    )


@dataclass(frozen=True, kw_only=True)
class RowLimitOptions(Options):
    max_rows: int = option(50_000, "galaxies to learn from at most, drawn at random", within=(100, 100_000_000))


@dataclass(frozen=True, kw_only=True)
class SampleOptions(ThreadOptions, RowLimitOptions, JoinOptions, JoinColumns, ForestOptions):
    """How members' files and true redshifts become a sample to learn from."""

    z_max: float = option(
        0.0,
        "top of the stack's grid; 0 takes the survey's, or else one that holds every member's",
        within=(0, MAX_REDSHIFT),
    )
    n_bins: int = option(0, "redshift bins; 0 gives enough for the sharpest member", within=(0, MAX_STACK_BINS))
    in_training: str = option(
        "refuse", "what to do with galaxies that a member has learned from", choices=("refuse", "drop")
    )

    def __post_init__(self) -> None:
        if self.n_bins not in (0, *range(3, MAX_STACK_BINS + 1)):
            raise SynthZError(f"Option n_bins is {self.n_bins!r}; it must be from 3 to {MAX_STACK_BINS:,}, or 0.")
        super().__post_init__()


@dataclass(frozen=True, kw_only=True)
class FitOptions(SampleOptions, StackerOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class StreamOptions(ThreadOptions):
    chunk_size: int = option(5000, "rows that a thread holds in memory at a time", within=(1, 100_000_000))
    pdf: str = option("hist", "how the PDFs are stored", choices=tuple(form for form in PDF_FORMS if form != "none"))


@dataclass(frozen=True, kw_only=True)
class ApplyOptions(StreamOptions, JoinOptions):
    unmatched: str = option(
        "refuse", "what to do with ids that some members lack; keep flags them", choices=("refuse", "keep")
    )


@dataclass(frozen=True, kw_only=True)
class ApplyLearnersOptions(TrustOptions, StreamOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class LearnerOptions(ThreadOptions, TrustOptions, RowLimitOptions, ForestOptions):
    members: str = option(",".join(LEARNERS), "the base learners; one alone is not stacked")
    templates: str = option(
        "", "files, folders or patterns of F_lambda against Angstrom, with commas between; by default our synthesis"
    )
    template_error: float = option(
        0.04, "added to each flux's error in template fits, as a share of it", within=(0.005, 1)
    )
    zero_points: str = option(
        "fitted", "whether template fits use the redshifts, for zero-points", choices=("fitted", "none")
    )
    network: str = option(
        "calibrated",
        "how the network learns from the redshifts: as by `calibrate`, its zero-points alone, or not at all",
        choices=("calibrated", "zeropoints", "unchanged"),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        refuse_unknown(self.member_names, LEARNERS, "member")
        if len(set(self.member_names)) < len(self.member_names):
            raise SynthZError(f"Option members is {self.members!r}; name each learner once.")

    @property
    def member_names(self) -> tuple[str, ...]:
        return tuple(name.strip().lower() for name in self.members.split(","))


@dataclass(frozen=True, kw_only=True)
class TrainOptions(SchemeOptions, LearnerOptions, StackerOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class PartitionOptions(ForestOptions):
    partitions: int = option(10, "random partitions to score over", within=(1, 10_000))


@dataclass(frozen=True, kw_only=True)
class CrossFitOptions(PartitionOptions):
    folds: int = option(FoldOptions.folds, "folds of the cross-fitted stack; below 2 leaves it out", within=(0, 20))


@dataclass(frozen=True, kw_only=True)
class TrialOptions(PartitionOptions):
    point: str = option("zmedian", "the point estimate to score; the paper's is the median", choices=POINT_ESTIMATES)


@dataclass(frozen=True, kw_only=True)
class CompareOptions(TrialOptions, SampleOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class CompareLearnersOptions(TrialOptions, CrossFitOptions, LearnerOptions):
    members: str = option("template,forest", "the base learners, at least two")
