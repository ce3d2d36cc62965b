// Adds up the mixtures of a few rows in redshift bins, then normalises and summarises them while they are in
// cache.
#pragma once

#include "layers.h"

namespace synthz {
namespace {

static_assert(kSummaries == kSummariesPerRow);

// One component of kLanes passes. It is prepared with a pass in each lane, and added with a bin in each lane.
struct Components {
  Footprint<Floats> footprint;
  Floats below;        // the probability under the first edge
  Floats ratio_decay;  // see add_wide
  Ints first, end;     // the vectors of bins within reach

  SYNTHZ_INLINE static Components of(const Gaussian<Floats>& gaussian, const Job& job) {
    const Footprint<Floats> f = footprint_of(gaussian, job.n_bin / job.z_max);
    const Floats step = f.slope * float{kLanes};
    return {f, probability_under(gaussian, 0.0f), power_of_two(-2.0f * step * step),
            vector_holding(f.centre - f.reach, job.n_bin),
            vector_holding(f.reach > 0.0f ? f.centre + f.reach + float{kLanes} : Floats{}, job.n_bin)};
  }

  SYNTHZ_INLINE void add_to(Floats* mass, int lane) const {
    const Footprint<Floats> one{splat<Floats>(footprint.centre[lane]), splat<Floats>(footprint.slope[lane]),
                                splat<Floats>(footprint.height[lane]), Floats{}};
    if (footprint.slope[lane] < 0.0f) {
      add_wide(one, ratio_decay[lane], first[lane], end[lane], mass);
    } else {
      add_narrow(one, below[lane], first[lane], end[lane], mass);
    }
  }

 private:
  // On the grid whatever `bin` is, NaN included: this is what keeps the writes in bounds.
  SYNTHZ_INLINE static Ints vector_holding(Floats bin, int n_bin) {
    return __builtin_convertvector(clip(bin * (1.0f / kLanes), 0.0f, vectors_for(n_bin)), Ints);
  }

  SYNTHZ_INLINE static Floats bins_of(int vector) {
    return lane_numbers(LaneIndices{}) + float(vector * kLanes);
  }

  SYNTHZ_INLINE static void add_narrow(const Footprint<Floats>& f, float below, int first, int end,
                                       Floats* mass) {
    Floats before = splat<Floats>(below), upper_edges = bins_of(first) + 1.0f;
    for (int v = first; v < end; ++v, upper_edges += float{kLanes}) {
      const Floats cdf = f.probability_below(upper_edges);
      mass[v] += maximum(cdf - left_neighbours(before, cdf, LaneIndices{}), Floats{});
      before = cdf;
    }
  }

  // At equal steps, the ratio of a Gaussian's successive values shrinks by a constant factor, so two products
  // replace the exponential. Rounding grows as the square of the steps taken, so it starts afresh before that
  // reaches 2e-5.
  SYNTHZ_INLINE static void add_wide(const Footprint<Floats>& f, float ratio_decay, int first, int end,
                                     Floats* mass) {
    constexpr int kMaxSteps = 20;
    const Floats step = f.slope * float{kLanes};
    for (int v = first; v < end;) {
      const Floats bins = bins_of(v);
      Floats value = f.wide_probability_in(bins);
      Floats ratio = power_of_two(-step * (2.0f * f.wide_distance_to(bins) + step));
      for (const int stop = v + kMaxSteps < end ? v + kMaxSteps : end; v < stop; ++v) {
        mass[v] += value;
        value *= ratio;
        ratio *= ratio_decay;
      }
    }
  }
};

class BinnedRows {
 public:
  static size_t scratch_vectors(const Job& job) { return size_t{kTile + kLanes} * vectors_for(job.n_bin); }

  BinnedRows(const PackedNetwork& network, const Job& job, size_t first_row, int n_row, Floats* scratch)
      : network_(network),
        job_(job),
        first_row_(first_row),
        n_row_(n_row),
        stride_(vectors_for(job.n_bin)),
        mass_(scratch),
        transposed_(scratch + kTile * stride_) {
    __builtin_memset(mass_, 0, sizeof(Floats) * vectors_for(n_row) * kLanes * stride_);
    for (size_t i = 0; i < size_t(n_row) * network.n_extra; ++i) extra_of(0)[i] = 0.0f;
  }

  // A row's sums grow draw by draw and component by component, wherever the tiles happen to begin.
  void add(const Mixture<Floats>& mixture, Pass pass, int n_lane) {
    Components components[kMaxComponents];
    Floats below{}, above{};
    for (int k = 0; k < network_.n_comp; ++k) {
      const Gaussian<Floats> gaussian = mixture.component(k);
      components[k] = Components::of(gaussian, job_);
      below += components[k].below;
      above += probability_over(gaussian, job_.z_max);
    }
    for (int lane = 0; lane < n_lane; ++lane, pass.advance(job_.n_draw)) {
      const int row = pass.row - first_row_;
      lanes_of(below_)[row] += below[lane];
      lanes_of(above_)[row] += above[lane];
      for (int k = 0; k < network_.n_extra; ++k) extra_of(row)[k] += mixture.extra(k)[lane];
      for (int k = 0; k < network_.n_comp; ++k) components[k].add_to(mass_ + row * stride_, lane);
      if (pass.draw + 1 == job_.n_draw) prefetch_density(row);
    }
  }

  void finish() {
    for (size_t i = 0; i < size_t(n_row_) * network_.n_extra; ++i) extra_of(0)[i] /= job_.n_draw;
    for (int group = 0; group < vectors_for(n_row_); ++group) {
      // With a row in each lane, the summaries need no sums across lanes.
      Totals<Floats> totals;  // each of its sums waits for the last, and the shuffles fill those waits
      for (int v = 0, n_left = job_.n_bin; v < stride_; ++v, n_left -= kLanes) {
        transpose(mass_ + group * kLanes * stride_ + v, stride_, transposed_ + v * kLanes, 1);
        totals.add(transposed_ + v * kLanes, n_left < kLanes ? n_left : kLanes);
      }
      Floats summaries[kSummaries];
      summaries[kBelow] = below_[group], summaries[kAbove] = above_[group];
      const Floats factor =
          summarise(transposed_, job_.n_bin, totals, job_.z_max / job_.n_bin, job_.n_draw, summaries);
      for (int lane = 0, row = group * kLanes; lane < kLanes && row < n_row_; ++lane, ++row) {
        for (int s = 0; s < kSummaries; ++s) cell(job_.summaries, first_row_ + row, s) = summaries[s][lane];
        write_density(row, splat<Floats>(factor[lane]));
      }
    }
  }

 private:
  float* extra_of(int row) const { return job_.extra + (first_row_ + row) * network_.n_extra; }

  float* density_of_row(int row) const { return job_.density + (first_row_ + row) * job_.n_bin; }

  // The output is rarely in cache, and would otherwise be waited for with nothing else to do.
  SYNTHZ_INLINE void prefetch_density(int row) const {
    constexpr int kFloatsPerLine = 16;
    for (int i = 0; i < job_.n_bin; i += kFloatsPerLine) __builtin_prefetch(density_of_row(row) + i, 1, 2);
  }

  void write_density(int row, Floats factor) const {
    const int n_whole = job_.n_bin / kLanes, n_left = job_.n_bin % kLanes;
    const Floats* mass = mass_ + row * stride_;
    const float z_max = job_.z_max;
    float* out = density_of_row(row);
    for (int v = 0; v < n_whole; ++v, out += kLanes) {
      const Floats density = density_of(mass[v], factor, z_max);
      __builtin_memcpy(out, &density, sizeof density);
    }
    if (n_left) {
      const Floats density = density_of(mass[n_whole], factor, z_max);
      __builtin_memcpy(out, &density, n_left * sizeof(float));
    }
  }

  const PackedNetwork& network_;
  const Job& job_;
  const size_t first_row_;
  const int n_row_, stride_;
  Floats* const mass_;        // [row][stride_]
  Floats* const transposed_;  // [bin], for kLanes rows
  Floats below_[kVectors] = {}, above_[kVectors] = {};
};

}  // namespace
}  // namespace synthz
