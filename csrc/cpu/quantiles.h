// Histograms as their quantiles. A row's walk has too many branches for vector lanes, so it is compiled once.
#pragma once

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

}  // namespace synthz
