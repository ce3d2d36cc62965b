// The mathematics that the CPU and CUDA kernels share. synthz_stages/kernels/reference.py defines the answer.
//
// T is a float in CUDA and a vector of floats on the CPU, so nothing here branches on a value. Whoever
// includes this first defines SYNTHZ_INLINE, SYNTHZ_UNROLL, SYNTHZ_NAN and, for T: minimum, maximum,
// magnitude, with_sign_of, quotient, square_root, power_of_two, binary_log and element_at.
#ifndef SYNTHZ_FORMULAS_H
#define SYNTHZ_FORMULAS_H

namespace synthz {
namespace {

constexpr float kLog2E = 1.44269504f;
constexpr float kLn2 = 0.693147181f;
constexpr float kLogSqrtTwoPi = 0.918938533f;
constexpr float kLowestLog = -1e30f;  // stands in for -infinity, whose differences are NaN

// These mirror RAW_LIMIT in core/network.py and the constants of kernels/interface.py.
constexpr float kRawLimit = 15.0f;
constexpr float kOutlierCut = 0.15f;
constexpr float kMinGridProbability = 1e-4f;
constexpr int kQuantiles = 5;
enum Summary {
  kMode,
  kMean,
  kStd,
  kQuantile,
  kOutlier = kQuantile + kQuantiles,
  kSecondPeak,
  kBelow,
  kAbove
};
constexpr int kSummaries = kAbove + 1;
enum Activation { kRelu, kSilu, kTanh };  // in the order of ACTIVATIONS

template <class T>
SYNTHZ_INLINE T splat(float value) {
  return value - T{};
}

template <class T>
SYNTHZ_INLINE T clip(T x, float low, float high) {
  return minimum(maximum(x, splat<T>(low)), splat<T>(high));
}

template <class T>
SYNTHZ_INLINE T exponential(T x) {
  return power_of_two(x * kLog2E);
}

// Zero if x is finite and NaN if not: adding it to a result marks that result without a branch.
template <class T>
SYNTHZ_INLINE T poison_of(T x) {
  return x * 0.0f;
}

template <class T>
SYNTHZ_INLINE T inverse_sinh(T x) {
  const T size = magnitude(x);
  const T capped =
      minimum(size, splat<T>(1e9f));  // beyond this x * x would soon overflow, and 1 is negligible
  const T root = maximum(square_root(capped * capped + 1.0f), size);
  return with_sign_of((binary_log(0.5f * size + 0.5f * root) + 1.0f) * kLn2, x);
}

template <int kActivation, class T>
SYNTHZ_INLINE T activate(T x) {
  if (kActivation == kRelu) return maximum(x, T{});
  if (kActivation == kSilu) return quotient(x, 1.0f + power_of_two(x * -kLog2E));
  return 1.0f - quotient(splat<T>(2.0f), 1.0f + power_of_two(x * (2.0f * kLog2E)));
}

// Abramowitz & Stegun 7.1.28, rescaled from erf to the standard normal.
template <class T>
SYNTHZ_INLINE T normal_cdf(T x) {
  const T t = minimum(magnitude(x), splat<T>(10.0f));
  T p = t * 5.3829750e-6f + 4.8890636e-5f;
  p = (((p * t + 3.8003575e-5f) * t + 3.2776263e-3f) * t + 2.1141006e-2f) * t + 4.9867347e-2f;
  p = p * t + 1.0f;
  p *= p, p *= p, p *= p, p *= p;
  const T tail = quotient(splat<T>(0.5f), p);
  return x < 0.0f ? tail : 1.0f - tail;
}

// log(sum(exp(term))), one term at a time and without overflow.
template <class T>
struct LogSum {
  T peak = splat<T>(kLowestLog);
  T sum = T{};  // of exp(term - peak)

  SYNTHZ_INLINE void add(T term) {
    const T ratio = exponential(-magnitude(term - peak)) + poison_of(term);
    sum = term > peak ? sum * ratio + 1.0f : sum + ratio;
    peak = term > peak ? term : peak;
  }
  SYNTHZ_INLINE T log_of_sum() const { return binary_log(sum) * kLn2 + poison_of(sum); }
  SYNTHZ_INLINE T total() const { return peak + log_of_sum(); }
  SYNTHZ_INLINE T log_mean(float count) const { return total() - binary_log(splat<T>(count)) * kLn2; }
};

template <class T>
struct Gaussian {
  T log_weight, weight, mean, sigma;
};

// Reads the network's raw outputs, `stride` apart, as a mixture. All is NaN if `input_poison` or an output
// is.
template <class T>
struct Mixture {
  const T* raw;
  int stride, n_comp;
  bool log_mean;
  float sigma_floor;
  T poison, top_logit, log_norm;

  SYNTHZ_INLINE Mixture(const T* raw, int stride, int n_out, int n_comp, bool log_mean, float sigma_floor,
                        T input_poison)
      : raw(raw), stride(stride), n_comp(n_comp), log_mean(log_mean), sigma_floor(sigma_floor) {
    poison = input_poison;
    for (int k = 0; k < n_out; ++k) poison += poison_of(output(k));
    top_logit = output(0);
    for (int k = 1; k < n_comp; ++k) top_logit = maximum(top_logit, output(k));
    T sum = T{};
    for (int k = 0; k < n_comp; ++k) sum += exponential(output(k) - top_logit);
    log_norm = binary_log(sum) * kLn2;
  }

  SYNTHZ_INLINE T output(int k) const { return raw[k * stride]; }
  SYNTHZ_INLINE T extra(int k) const { return output(3 * n_comp + k) + poison; }

  SYNTHZ_INLINE Gaussian<T> component(int k) const {
    const T log_weight = maximum(output(k) - top_logit, splat<T>(kLowestLog)) - log_norm;
    T mean = output(n_comp + k);
    if (log_mean) mean = exponential(clip(mean, -kRawLimit, kRawLimit)) - 1.0f;
    const T sigma = sigma_floor + exponential(clip(output(2 * n_comp + k), -kRawLimit, kRawLimit));
    return {log_weight, exponential(log_weight) + poison, mean + poison, sigma + poison};
  }

  SYNTHZ_INLINE T log_density(T redshift) const {
    LogSum<T> terms;
    for (int k = 0; k < n_comp; ++k) {
      const Gaussian<T> g = component(k);
      const T deviation = minimum(magnitude(redshift - g.mean) / g.sigma, splat<T>(1e14f));
      terms.add(g.log_weight - binary_log(g.sigma) * kLn2 - 0.5f * deviation * deviation);
    }
    return terms.total() - kLogSqrtTwoPi + poison + poison_of(redshift);
  }
};

// A component in units of bins: bin i spans i to i + 1.
//
// A narrow one is binned by differences of its CDF. For a wide one those would lose digits, and the integral
// over a bin is the density, at the bin's centre, of a Gaussian with 1/12 more variance (Sheppard's
// correction): the L1 error is 1e-3 / sigma^4, which is 1e-5 at most, and it costs half as much.
template <class T>
struct alignas(4 * sizeof(float)) alignas(T) Footprint {
  T centre;
  T slope;  // scales the distance from the centre; negative marks a wide component
  T height;
  T reach;  // further from the centre than this lies a probability of under 1e-6; 0 for a bad pass

  SYNTHZ_INLINE T probability_below(T edge) const { return height * normal_cdf((edge - centre) * slope); }
  SYNTHZ_INLINE T wide_distance_to(T bin) const { return (bin - (centre - 0.5f)) * slope; }
  SYNTHZ_INLINE T wide_probability_in(T bin) const {
    const T distance = wide_distance_to(bin);
    return height * power_of_two(-distance * distance);
  }
};

template <class T>
SYNTHZ_INLINE Footprint<T> footprint_of(const Gaussian<T>& g, float bins_per_redshift) {
  constexpr float kWideSigma = 3.0f, kReachInSigma = 5.0f;
  const T sigma = g.sigma * bins_per_redshift;
  const T inverse = 1.0f / (sigma < kWideSigma ? sigma : square_root(sigma * sigma + 1.0f / 12.0f));
  // The lighter the component, the sooner it stops mattering.
  const T reach_squared = kReachInSigma * kReachInSigma + 2.0f * g.log_weight + poison_of(g.weight);
  return {g.mean * bins_per_redshift,
          sigma < kWideSigma ? inverse : inverse * -0.849321800f,             // sqrt(log2(e) / 2)
          sigma < kWideSigma ? g.weight : g.weight * inverse * 0.398942280f,  // 1 / sqrt(2 pi)
          reach_squared > 0.0f ? square_root(reach_squared) * sigma + 0.5f : T{}};
}

template <class T>
SYNTHZ_INLINE T probability_under(const Gaussian<T>& g, float redshift) {
  return g.weight * normal_cdf((redshift - g.mean) / g.sigma);
}

template <class T>
SYNTHZ_INLINE T probability_over(const Gaussian<T>& g, float redshift) {
  return g.weight * normal_cdf((g.mean - redshift) / g.sigma);
}

// What a first walk along a row's bins finds.
template <class T>
struct Totals {
  T total = T{}, moment = T{}, top = T{}, top_bin = T{}, bin = T{};

  SYNTHZ_INLINE void add(const T* mass, int n_bin) {
    for (int i = 0; i < n_bin; ++i, bin += 1.0f) {
      const T here = mass[i];
      total += here;
      moment += here * bin;
      top_bin = here > top ? bin : top_bin;
      top = maximum(here, top);
    }
  }
};

// Fills `out` from one row's bin probabilities `mass`, and from out[kBelow] and out[kAbove], all summed over
// draws. Returns the factor that turns `mass` into a density; it and `out` are NaN for a row that has no PDF.
template <class T>
SYNTHZ_INLINE T summarise(const T* mass, int n_bin, const Totals<T>& totals, float bin_width, float n_draw,
                          T* out) {
  const float last_bin = n_bin - 1.0f;
  const T total = totals.total, top = totals.top, top_bin = totals.top_bin;
  const T left = element_at(mass, maximum(top_bin - 1.0f, T{}));
  const T right = element_at(mass, minimum(top_bin + 1.0f, splat<T>(last_bin)));
  T vertex = 0.5f * (right - left) / ((top - left) + (top - right));
  vertex = top_bin > 0.0f ? vertex : T{};
  vertex = top_bin < last_bin ? vertex : T{};
  const T mode_bin = top_bin + vertex, mean_bin = totals.moment / total;
  const T cut = kOutlierCut * (1.0f / bin_width + mode_bin + 0.5f);
  const T least_share = maximum(1.0f - 2.0f * cut, T{});  // on a coarse grid, both cuts can fall in one bin

  const T level[kQuantiles] = {0.025f * total, 0.16f * total, 0.5f * total, 0.84f * total, 0.975f * total};
  T level_bin[kQuantiles] = {}, level_start[kQuantiles] = {};
  T cumulative = T{}, spread = T{}, outlying = T{}, second = T{}, previous = T{}, bin = T{};
  for (int i = 0; i < n_bin; ++i, bin += 1.0f) {
    const T here = mass[i], next = i + 1 < n_bin ? mass[i + 1] : T{};
    spread += here * (bin - mean_bin) * (bin - mean_bin);
    const T distance = magnitude(bin - mode_bin);
    outlying += here * minimum(maximum(distance + (0.5f - cut), least_share), splat<T>(1.0f));
    const auto is_far_peak = (distance > cut) & (here > previous) & (here >= next);
    second = maximum(second, is_far_peak ? here : T{});
    SYNTHZ_UNROLL
    for (int q = 0; q < kQuantiles; ++q) {
      const auto short_of_level = cumulative < level[q];
      level_bin[q] = short_of_level ? bin : level_bin[q];
      level_start[q] = short_of_level ? cumulative : level_start[q];
    }
    cumulative += here;
    previous = here;
  }

  out[kMode] = (mode_bin + 0.5f) * bin_width;
  out[kMean] = (mean_bin + 0.5f) * bin_width;
  out[kStd] = square_root(spread / total + 1.0f / 12.0f) * bin_width;
  SYNTHZ_UNROLL
  for (int q = 0; q < kQuantiles; ++q) {
    const T share = (level[q] - level_start[q]) / element_at(mass, level_bin[q]);
    out[kQuantile + q] = (level_bin[q] + clip(share, 0.0f, 1.0f)) * bin_width;
  }
  out[kOutlier] = minimum(outlying / total, splat<T>(1.0f));
  out[kSecondPeak] = second / top;
  out[kBelow] /= n_draw;
  out[kAbove] /= n_draw;

  // A bad pass left out[kBelow] NaN.
  const T poison = total >= kMinGridProbability * n_draw ? poison_of(out[kBelow]) : splat<T>(SYNTHZ_NAN);
  SYNTHZ_UNROLL
  for (int s = 0; s < kSummaries; ++s) out[s] += poison;
  return 1.0f / (total * bin_width) + poison;
}

template <class T>
SYNTHZ_INLINE T summarise(const T* mass, int n_bin, float bin_width, float n_draw, T* out) {
  Totals<T> totals;
  totals.add(mass, n_bin);
  return summarise(mass, n_bin, totals, bin_width, n_draw, out);
}

// `factor` is what summarise returned.
template <class T>
SYNTHZ_INLINE T density_of(T mass, T factor, float z_max) {
  return factor > 0.0f ? mass * factor : splat<T>(1.0f / z_max);
}

}  // namespace
}  // namespace synthz

#endif
