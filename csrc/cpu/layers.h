// A tile of passes through the network. A pass is one draw of one row, and each has a vector lane to itself,
// so its result cannot depend on its neighbours. Activations lie as [feature][kTile] and stay in the L1
// cache.
#pragma once

#include "job.h"
#include "simd.h"

#include "../formulas.h"

namespace synthz {
namespace {

constexpr int kNoActivation = -1;
constexpr int kPrefetchAhead = 2048;  // floats; the weights of a wide network come from L3 or beyond

// The first kOutputs of one panel.
template <int kActivation, int kOutputs>
SYNTHZ_INLINE void dense_panel(const float* __restrict parameters, int n_in, const Floats* __restrict in,
                               Floats* __restrict out) {
  Floats sums[kOutputs * kVectors];
  SYNTHZ_UNROLL
  for (int s = 0; s < kOutputs * kVectors; ++s) sums[s] = splat<Floats>(parameters[s / kVectors]);
  for (int i = 0; i < n_in; ++i, in += kVectors) {
    parameters += kPanel;
    prefetch(parameters, kPrefetchAhead);
    SYNTHZ_UNROLL
    for (int s = 0; s < kOutputs * kVectors; ++s) sums[s] += parameters[s / kVectors] * in[s % kVectors];
  }
  SYNTHZ_UNROLL
  for (int s = 0; s < kOutputs * kVectors; ++s) {
    out[s] = kActivation == kNoActivation ? sums[s] : activate<kActivation>(sums[s]);
  }
}

// Inputs from n_used onwards are zero. Returns where the next layer's parameters start.
template <int kActivation>
__attribute__((noinline)) const float* dense_layer(const float* parameters, int n_in, int n_used, int n_out,
                                                   const Floats* in, Floats* out) {
  for (; n_out > 0; n_out -= kPanel, parameters += (1 + n_in) * kPanel, out += kPanel * kVectors) {
    if (n_out > kPanel / 2) {
      dense_panel<kActivation, kPanel>(parameters, n_used, in, out);
    } else {
      dense_panel<kActivation, kPanel / 2>(parameters, n_used, in, out);
    }
  }
  return parameters;
}

template <class Float>
SYNTHZ_INLINE Float& cell(const Matrix<Float>& matrix, ptrdiff_t row, ptrdiff_t column) {
  return matrix.first[row * matrix.row_step + column * matrix.column_step];
}

// Counts through the draws of each row in turn.
struct Pass {
  size_t row, draw;

  void advance(size_t n_draw) {
    if (++draw == n_draw) draw = 0, ++row;
  }
};

class Tile {
 public:
  static size_t scratch_vectors(const PackedNetwork& network) { return 2 * buffer_vectors(network); }

  Tile(const PackedNetwork& network, Floats* scratch)
      : network_(network), current_(scratch), spare_(scratch + buffer_vectors(network)) {}

  void run(const Job& job, Pass first, int n_pass) {
    load_inputs(job, first, n_pass);
    transform_inputs();
    run_layers();
  }

  // The mixtures of passes vector * kLanes and onwards.
  SYNTHZ_INLINE Mixture<Floats> mixture(int vector) const {
    return {current_ + vector,    kVectors,          network_.sizes[network_.n_layer],
            network_.n_comp,      network_.log_mean, network_.sigma_floor,
            input_poison_[vector]};
  }

 private:
  static_assert(kLanes % kPanel == 0, "rounding up to whole vectors must also cover whole panels");
  static size_t buffer_vectors(const PackedNetwork& network) { return vectors_for(network.widest) * kTile; }

  void load_inputs(const Job& job, Pass pass, int n_pass) {
    const int n_in = network_.sizes[0];
    if (!job.deviates.first && job.centre.row_step == 1 && n_pass == kTile) {
      for (int i = 0; i < n_in; ++i) {
        const float* const column = &cell(job.centre, pass.row, i);
        __builtin_memcpy(current_ + i * kVectors, column, kTile * sizeof(float));
        for (int v = 0; v < kVectors; ++v) prefetch(column, kTile + v * kLanes);
      }
      return;
    }
    for (int lane = 0; lane < kTile; ++lane) {
      for (int i = 0; i < n_in; ++i) {
        float input = cell(job.centre, pass.row, i);
        if (job.deviates.first) input += cell(job.scale, pass.row, i) * cell(job.deviates, pass.draw, i);
        lanes_of(current_)[i * kTile + lane] = input;
      }
      if (--n_pass > 0) pass.advance(job.n_draw);  // lanes left over repeat the last pass
    }
  }

  void transform_inputs() {
    for (int v = 0; v < kVectors; ++v) {
      Floats poison{};  // taken here, since ReLU and tanh would hide a NaN or an infinity
      for (int i = 0; i < network_.sizes[0]; ++i) poison += poison_of(current_[i * kVectors + v]);
      input_poison_[v] = poison;
    }
    for (int i = 0; i < network_.n_asinh * kVectors; ++i) current_[i] = inverse_sinh(current_[i]);
  }

  // A model's last inputs mark limits and missing bands, and in most tiles they are all zero.
  int inputs_in_use() const {
    int n_vector = network_.sizes[0] * kVectors;
    while (n_vector > 0 && is_zero(current_[n_vector - 1])) --n_vector;
    return (n_vector + kVectors - 1) / kVectors;
  }

  void run_layers() {
    const auto hidden_layer = network_.activation == kRelu   ? dense_layer<kRelu>
                              : network_.activation == kSilu ? dense_layer<kSilu>
                                                             : dense_layer<kTanh>;
    const float* parameters = network_.parameters;
    for (int i = 0; i < network_.n_layer; ++i) {
      const auto layer = i + 1 < network_.n_layer ? hidden_layer : dense_layer<kNoActivation>;
      const int n_in = network_.sizes[i], n_used = i == 0 ? inputs_in_use() : n_in;
      parameters = layer(parameters, n_in, n_used, network_.sizes[i + 1], current_, spare_);
      Floats* const written = spare_;
      spare_ = current_, current_ = written;
    }
  }

  const PackedNetwork& network_;
  Floats *current_, *spare_;
  Floats input_poison_[kVectors];
};

}  // namespace
}  // namespace synthz
