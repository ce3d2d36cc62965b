// Reading the CDF of a histogram, either way round. A row's walk does not suit vector lanes, so it is
// compiled once.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>

namespace synthz {

// Where the CDF reaches each of the increasing `levels`. qp needs the places to be strictly increasing too.
inline void find_quantiles(const float* density, int n_bin, double bin_width, const double* levels,
                           int n_level, float* places) {
  const double total = std::reduce(density, density + n_bin, 0.0, [](double a, double b) { return a + b; });
  double below = 0.0;
  float previous = -1.0f;
  for (int level = 0, bin = 0; level < n_level; ++level) {
    const double wanted = levels[level] * total;
    while (bin + 1 < n_bin && below + density[bin] < wanted) below += density[bin++];
    const float place = (bin + (wanted - below) / density[bin]) * bin_width;
    places[level] = previous = place <= previous ? std::nextafter(previous, INFINITY) : place;
  }
}

// The probability between consecutive `positions`, which count bins. `up_to` is room for n_bin numbers: in
// float32, the far tail of a PDF would be the rounding error of its peak.
inline void integrate_between(const float* mass, int n_bin, const float* positions, int n_position,
                              double* up_to, float* out) {
  double sum = 0.0;
  for (int bin = 0; bin < n_bin; ++bin) up_to[bin] = sum += mass[bin];
  const auto below = [&](float position) {
    const double on_grid = std::min(position > 0.0f ? position : 0.0f, float(n_bin));  // NaN too
    const int bin = std::min(int(on_grid), n_bin - 1);
    return up_to[bin] - mass[bin] * (bin + 1 - on_grid);
  };
  double previous = below(positions[0]);
  for (int i = 1; i < n_position; ++i) {
    const double next = below(positions[i]);
    out[i - 1] = std::max(next - previous, 0.0);
    previous = next;
  }
}

}  // namespace synthz
