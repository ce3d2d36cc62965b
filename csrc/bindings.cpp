// The CPU kernel as the Python module _synthz_native.cpu. It checks every shape and converts nothing: Python
// owns the dtypes and allocates the results.
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <optional>

#include "cpu/cumulative.h"
#include "cpu/engine.h"
#include "cpu/trees.h"

namespace py = pybind11;

namespace synthz {
namespace {

using Array = py::array_t<float, py::array::c_style>;
using Indices = py::array_t<int32_t, py::array::c_style>;
using Strided = py::array_t<float, 0>;

constexpr py::ssize_t kAny = -1;
constexpr py::ssize_t kMaxLength = 1 << 20;  // of a layer or a grid, so that the kernel's offsets fit an int

template <class Typed>
const auto* readable(const Typed& array, const char* name, std::initializer_list<py::ssize_t> shape) {
  const auto fits = [](py::ssize_t expected, py::ssize_t found) {
    return expected == kAny || expected == found;
  };
  if (!std::equal(shape.begin(), shape.end(), array.shape(), array.shape() + array.ndim(), fits)) {
    throw py::value_error(std::string(name) + " has the wrong shape");
  }
  return array.data();
}

template <class Typed>
auto* writable(Typed& array, const char* name, std::initializer_list<py::ssize_t> shape) {
  readable(array, name, shape);
  return array.mutable_data();
}

template <class Float>
Matrix<Float> matrix_at(Float* first, const Strided& array) {
  constexpr py::ssize_t kBytes = sizeof(float);
  return {first, array.strides(0) / kBytes, array.strides(1) / kBytes};
}

int length_of(const py::array& array, int axis) {
  if (array.shape(axis) < 1 || array.shape(axis) > kMaxLength)
    throw py::value_error("an axis is empty or too long");
  return array.shape(axis);
}

std::unique_ptr<Engine> make_engine(const std::vector<Array>& weights, const std::vector<Array>& biases,
                                    int activation, int n_comp, int n_asinh, bool log_mean, float sigma_floor,
                                    const std::string& instruction_set) {
  if (weights.size() != biases.size()) throw py::value_error("every layer needs weights and biases");
  std::vector<Layer> layers;
  for (size_t i = 0; i < weights.size(); ++i) {
    const float* matrix = readable(weights[i], "weights", {kAny, kAny});
    const int n_in = length_of(weights[i], 0), n_out = length_of(weights[i], 1);
    layers.push_back({matrix, readable(biases[i], "biases", {n_out}), n_in, n_out});
  }
  PackedNetwork description{};
  description.activation = activation;
  description.n_comp = n_comp;
  description.n_asinh = n_asinh;
  description.log_mean = log_mean;
  description.sigma_floor = sigma_floor;
  return std::make_unique<Engine>(layers, description, instruction_set);
}

using Inputs = std::tuple<Strided, std::optional<Strided>, std::optional<Strided>>;

Job job_for(const Engine& engine, Result result, const Inputs& inputs) {
  const auto& [centre, scale, deviates] = inputs;
  const int n_in = engine.network().sizes[0];
  Job job{};
  job.result = result;
  job.centre = matrix_at(readable(centre, "centre", {kAny, n_in}), centre);
  job.n_obj = centre.shape(0);
  job.n_draw = 1;
  if (deviates) {
    if (!scale) throw py::value_error("deviates need a scale");
    job.scale = matrix_at(readable(*scale, "scale", {centre.shape(0), n_in}), *scale);
    job.deviates = matrix_at(readable(*deviates, "deviates", {kAny, n_in}), *deviates);
    job.n_draw = deviates->shape(0);
    if (job.n_draw == 0) throw py::value_error("deviates is empty");
  }
  return job;
}

void run_without_gil(const Engine& engine, const Job& job, int threads) {
  py::gil_scoped_release release;
  engine.run(job, threads);
}

void mixtures(const Engine& engine, const Inputs& inputs, int threads, Array weight, Array mean, Array sigma,
              Array extra) {
  Job job = job_for(engine, Result::kMixtures, inputs);
  const py::ssize_t n_obj = job.n_obj, n_draw = job.n_draw, n_comp = engine.network().n_comp;
  job.weight = writable(weight, "weight", {n_obj, n_draw, n_comp});
  job.mean = writable(mean, "mean", {n_obj, n_draw, n_comp});
  job.sigma = writable(sigma, "sigma", {n_obj, n_draw, n_comp});
  job.extra = writable(extra, "extra", {n_obj, n_draw, engine.network().n_extra});
  run_without_gil(engine, job, threads);
}

void binned(const Engine& engine, const Inputs& inputs, int threads, float z_max, Array density,
            Strided summaries, Array extra) {
  Job job = job_for(engine, Result::kBinned, inputs);
  const py::ssize_t n_obj = job.n_obj;
  job.density = writable(density, "density", {n_obj, kAny});
  job.n_bin = length_of(density, 1);
  job.z_max = z_max;
  job.summaries = matrix_at(writable(summaries, "summaries", {n_obj, kSummariesPerRow}), summaries);
  job.extra = writable(extra, "extra", {n_obj, engine.network().n_extra});
  run_without_gil(engine, job, threads);
}

void log_density(const Engine& engine, const Inputs& inputs, int threads, const Array& redshift, Array out) {
  Job job = job_for(engine, Result::kLogDensity, inputs);
  const py::ssize_t n_obj = job.n_obj;
  job.redshift = readable(redshift, "redshift", {n_obj});
  job.log_density = writable(out, "out", {n_obj});
  run_without_gil(engine, job, threads);
}

Resampling resampling_of(const Array& density, const py::array& points) {
  Resampling job{};
  job.density = readable(density, "density", {kAny, kAny});
  if (points.ndim() != 2 || points.shape(0) != density.shape(0))
    throw py::value_error("the points have the wrong shape");
  job.n_obj = density.shape(0);
  job.n_bin = length_of(density, 1);
  job.n_point = length_of(points, 1);
  return job;
}

void at_points(const Array& density, const std::string& instruction_set, Array values) {
  Resampling job = resampling_of(density, values);
  job.values = values.mutable_data();
  py::gil_scoped_release release;
  resample_with(instruction_set, job);
}

void as_log_levels(const Array& density, const std::string& instruction_set, float floor,
                   py::array_t<uint8_t, py::array::c_style> levels, Array peak) {
  Resampling job = resampling_of(density, levels);
  job.floor = floor;
  job.levels = levels.mutable_data();
  job.peak = writable(peak, "peak", {density.shape(0), 1});
  py::gil_scoped_release release;
  resample_with(instruction_set, job);
}

void quantiles(const Array& density, double bin_width, const std::vector<double>& levels, Array places) {
  const Resampling job = resampling_of(density, places);
  float* const out = writable(places, "places", {kAny, py::ssize_t(levels.size())});
  py::gil_scoped_release release;
  for (size_t row = 0; row < job.n_obj; ++row) {
    find_quantiles(job.density + row * job.n_bin, job.n_bin, bin_width, levels.data(), job.n_point,
                   out + row * job.n_point);
  }
}

void between(const Array& mass, const Array& positions, Array out) {
  const Resampling job = resampling_of(mass, out);
  const bool shared = positions.ndim() == 1;
  const float* const first = shared ? readable(positions, "positions", {job.n_point + 1})
                                    : readable(positions, "positions", {mass.shape(0), job.n_point + 1});
  float* const integrals = out.mutable_data();
  py::gil_scoped_release release;
  std::vector<double> scratch(job.n_bin);
  for (size_t row = 0; row < job.n_obj; ++row) {
    integrate_between(job.density + row * job.n_bin, job.n_bin,
                      first + (shared ? 0 : row * (job.n_point + 1)), job.n_point + 1, scratch.data(),
                      integrals + row * job.n_point);
  }
}

void summaries(const Array& density, const std::string& instruction_set, float bin_width, Array out) {
  Resampling job = resampling_of(density, out);
  job.bin_width = bin_width;
  job.summaries = writable(out, "out", {kAny, kSummariesPerRow});
  py::gil_scoped_release release;
  resample_with(instruction_set, job);
}

void leaves(const Array& features, const Array& threshold, const Indices& roots, const Indices& feature,
            const Indices& children, Indices out) {
  const float* const rows = readable(features, "features", {kAny, kAny});
  Trees trees{};
  trees.n_tree = roots.size(), trees.n_node = threshold.size(), trees.n_feature = features.shape(1);
  trees.roots = readable(roots, "roots", {kAny});
  trees.threshold = readable(threshold, "threshold", {kAny});
  trees.feature = readable(feature, "feature", {threshold.size()});
  trees.children = readable(children, "children", {threshold.size(), 2});
  int32_t* const found = writable(out, "out", {features.shape(0), roots.size()});
  py::gil_scoped_release release;
  find_leaves(trees, rows, features.shape(0), found);
}

void tally(const Indices& leaves, const Indices& first, const Indices& bin, const Array& share, Array out) {
  const int32_t* const found = readable(leaves, "leaves", {kAny, kAny});
  float* const histograms = writable(out, "out", {leaves.shape(0), kAny});
  if (first.size() == 0) throw py::value_error("first is empty");
  Votes votes{};
  votes.n_node = first.size() - 1, votes.n_vote = share.size(), votes.n_bin = out.shape(1);
  votes.first = readable(first, "first", {kAny});
  votes.share = readable(share, "share", {kAny});
  votes.bin = readable(bin, "bin", {share.size()});
  const size_t n_obj = leaves.shape(0), n_tree = leaves.shape(1);
  py::gil_scoped_release release;
  std::vector<Votes::Span> spans(n_tree);
  for (size_t row = 0; row < n_obj; ++row)
    tally_votes(votes, found + row * n_tree, n_tree, spans.data(), histograms + row * votes.n_bin);
}

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const InstructionSet* usable : usable_instruction_sets()) names.push_back(usable->name);
  return names;
}

py::arg exact(const char* name) { return py::arg(name).noconvert(); }

}  // namespace

PYBIND11_MODULE(cpu, module) {
  module.def("instruction_sets", instruction_sets, "Those that this machine can run, fastest first.");
  module.def("at_points", at_points, exact("density"), py::arg("instruction_set"), exact("values"));
  module.def("as_log_levels", as_log_levels, exact("density"), py::arg("instruction_set"), py::arg("floor"),
             exact("levels"), exact("peak"));
  module.def("quantiles", quantiles, exact("density"), py::arg("bin_width"), py::arg("levels"),
             exact("places"));
  module.def("between", between, exact("mass"), exact("positions"), exact("out"));
  module.def("summaries", summaries, exact("density"), py::arg("instruction_set"), py::arg("bin_width"),
             exact("out"));
  module.def("leaves", leaves, exact("features"), exact("threshold"), exact("roots"), exact("feature"),
             exact("children"), exact("out"));
  module.def("tally", tally, exact("leaves"), exact("first"), exact("bin"), exact("share"), exact("out"));
  py::class_<Engine>(module, "Engine")
      .def(py::init(&make_engine), exact("weights"), exact("biases"), py::kw_only(), py::arg("activation"),
           py::arg("n_comp"), py::arg("n_asinh"), py::arg("log_mean"), py::arg("sigma_floor"),
           py::arg("instruction_set"))
      .def("mixtures", mixtures, exact("inputs"), py::arg("threads"), exact("weight"), exact("mean"),
           exact("sigma"), exact("extra"))
      .def("binned", binned, exact("inputs"), py::arg("threads"), py::arg("z_max"), exact("density"),
           exact("summaries"), exact("extra"))
      .def("log_density", log_density, exact("inputs"), py::arg("threads"), exact("redshift"), exact("out"));
}

}  // namespace synthz
