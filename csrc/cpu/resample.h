// Histograms as their summaries, or their averages around evenly spaced points, in floats or in a byte each.
// Each row has a lane.
#pragma once

#include "job.h"
#include "simd.h"

#include "../formulas.h"

namespace synthz {
namespace {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "levels are packed four to a lane, lowest first");

size_t resampling_scratch_bytes(const Resampling& job) {
  return sizeof(Floats) * kLanes * (vectors_for(job.n_bin) + vectors_for(job.n_point));
}

void load_bins(const Resampling& job, size_t first_row, int n_row, Floats* bins) {
  for (int bin = 0; bin < job.n_bin; bin += kLanes) {
    Floats square[kLanes];
    for (int lane = 0; lane < kLanes; ++lane) {  // lanes left over repeat the last row
      const size_t row = first_row + (lane < n_row ? lane : n_row - 1);
      prefetch(job.density, (row + kLanes) * job.n_bin + bin);  // the next rows are rarely in cache
      square[lane] = load_up_to(job.density + row * job.n_bin + bin, job.n_bin - bin);
    }
    transpose(square, 1, bins + bin, 1);
  }
}

// Averages, not samples, so that no probability is lost however narrow the peak. Positions are in units of
// 1 / (2 (n_point - 1)) of a bin, in which every edge is a whole number.
void average_cells(const Resampling& job, const Floats* bins, Floats* points) {
  const int64_t bin_width = 2 * (job.n_point - 1), end = bin_width * job.n_bin;
  int64_t position = 0, bin_end = bin_width;
  for (int point = 0; point < job.n_point; ++point) {
    const int64_t cell_start = position;
    const int64_t cell_end = point + 1 < job.n_point ? (2 * int64_t{point} + 1) * job.n_bin : end;
    Floats sum{};
    for (; bin_end < cell_end; position = bin_end, bin_end += bin_width)
      sum += *bins++ * float(bin_end - position);
    sum += *bins * float(cell_end - position);
    points[point] = sum * (1.0f / float(cell_end - cell_start));
    position = cell_end;
  }
}

// Turns the points, in place, into bytes from 0 at the floor to 255 at the peak, which is returned.
Floats to_log_levels(const Resampling& job, Floats* points) {
  Floats peak{};
  for (int point = 0; point < job.n_point; ++point) peak = maximum(points[point], peak);
  const Floats floor = Floats{} + job.floor, scale = 1.0f / peak, per_octave = -255.0f / binary_log(floor);
  for (int first = 0; first < job.n_point; first += 4) {
    Bits levels{};
    SYNTHZ_UNROLL
    for (int byte = 0; byte < 4; ++byte) {
      const Floats share = minimum(maximum(points[first + byte] * scale, floor), Floats{} + 1.0f);
      levels |= Bits(__builtin_convertvector(binary_log(share) * per_octave + 255.5f, Ints)) << 8 * byte;
    }
    points[first / 4] = Floats(levels);
  }
  return peak;
}

// Writes the first `row_bytes` that each lane holds, down `columns`, as a row of `out`.
void store_rows(const Floats* columns, int n_row, size_t row_bytes, char* out) {
  for (size_t done = 0; done < row_bytes; done += sizeof(Floats), columns += kLanes) {
    Floats rows[kLanes];
    transpose(columns, 1, rows, 1);
    for (int row = 0; row < n_row; ++row) {
      if (row_bytes - done >= sizeof(Floats)) {
        __builtin_memcpy(out + row * row_bytes + done, rows + row, sizeof(Floats));
      } else {
        __builtin_memcpy(out + row * row_bytes + done, rows + row, row_bytes - done);
      }
    }
  }
}

void resample(const Resampling& job, void* scratch) {
  [[maybe_unused]] const FlushSubnormals flush;
  Floats *const bins = static_cast<Floats*>(scratch), *const points = bins + kLanes * vectors_for(job.n_bin);
  for (size_t first = 0; first < job.n_obj; first += kLanes) {
    const int n_row = job.n_obj - first < kLanes ? job.n_obj - first : kLanes;
    load_bins(job, first, n_row, bins);
    if (job.summaries) {
      points[kBelow] = points[kAbove] = Floats{};
      summarise(bins, job.n_bin, job.bin_width, 1.0f, points);
      store_rows(points, n_row, kSummaries * sizeof(float),
                 reinterpret_cast<char*>(job.summaries + first * kSummaries));
      continue;
    }
    average_cells(job, bins, points);
    if (job.levels) {
      const Floats peak = to_log_levels(job, points);
      __builtin_memcpy(job.peak + first, &peak, n_row * sizeof(float));
      store_rows(points, n_row, job.n_point, reinterpret_cast<char*>(job.levels + first * job.n_point));
    } else {
      store_rows(points, n_row, job.n_point * sizeof(float),
                 reinterpret_cast<char*>(job.values + first * job.n_point));
    }
  }
}

}  // namespace
}  // namespace synthz
