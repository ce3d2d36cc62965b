// What passes between the engine and the kernel of each instruction set: plain data, and no inline code that
// the linker could take from the wrong instruction set.
#pragma once

#include <cstddef>
#include <cstdint>

namespace synthz {

constexpr int kSummariesPerRow = 12;
constexpr int kMaxComponents = 32;
constexpr size_t kScratchAlignment = 64;

// Outputs are grouped in panels of InstructionSet::panel, the last one padded with zeros. A panel holds its
// biases and then its weights input by input, so the kernel reads a whole network front to back.
struct PackedNetwork {
  const float* parameters;
  const int* sizes;  // n_layer + 1 of them
  int n_layer;
  int widest;
  int activation;
  int n_comp;
  int n_extra;
  int n_asinh;
  bool log_mean;
  float sigma_floor;
};

enum class Result { kMixtures, kBinned, kLogDensity };

// A matrix in any layout. Catalogues lie column by column, and turning them would cost a tenth of the
// network.
template <class Float>
struct Matrix {
  Float* first;
  ptrdiff_t row_step, column_step;
};

// Arrays are shaped as in synthz_stages/kernels/interface.py, and plain pointers are C-contiguous. Those that
// `result` does not use are null.
struct Job {
  Result result;
  size_t n_obj;
  size_t n_draw;
  Matrix<const float> centre;
  Matrix<const float> scale;     // null in one pass
  Matrix<const float> deviates;  // likewise
  const float* redshift;
  int n_bin;
  float z_max;
  float* weight;
  float* mean;
  float* sigma;
  float* extra;
  float* density;
  Matrix<float> summaries;  // (n_obj, kSummariesPerRow)
  float* log_density;
};

// As in synthz_stages/kernels/resampling.py. It fills `values`, or `levels` and `peak`, or `summaries`.
struct Resampling {
  size_t n_obj;
  int n_bin, n_point;
  const float* density;
  float* values;
  float floor;
  uint8_t* levels;
  float* peak;
  float bin_width;
  float* summaries;  // (n_obj, kSummariesPerRow)
};

struct InstructionSet {
  const char* name;
  int panel;  // outputs computed together
  int tile;   // passes computed together, and the most rows that `run` takes
  size_t (*scratch_bytes)(const PackedNetwork&, const Job&);
  void (*run)(const PackedNetwork&, const Job&, size_t first_row, int n_row, void* scratch);
  size_t (*resampling_scratch_bytes)(const Resampling&);
  void (*resample)(const Resampling&, void* zeroed_scratch);
};

extern const InstructionSet baseline;
#ifdef __x86_64__
extern const InstructionSet avx2, avx512;
#endif

}  // namespace synthz
