// The leaves that rows reach in decision trees, and their votes, laid out as in
// synthz_stages/kernels/trees.py.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <stdexcept>

namespace synthz {

struct Trees {
  size_t n_tree, n_node, n_feature;
  const int32_t *roots, *feature, *children;
  const float* threshold;

  // Never an earlier node, so every walk ends.
  int32_t child_of(int32_t node, const float* row) const {
    if (size_t(node) >= n_node || size_t(feature[node]) >= n_feature)
      throw std::invalid_argument("a node points outside the trees");
    const int32_t child = children[2 * size_t(node) + (row[feature[node]] > threshold[node])];
    if (child < node) throw std::invalid_argument("a node points back");
    return child;
  }
};

// Several rows walk a tree together, so that they wait for memory at the same time and not in turn.
inline void find_leaves(const Trees& trees, const float* features, size_t n_obj, int32_t* leaves) {
  constexpr size_t kTogether = 16, kRowsInCache = 512;
  for (size_t block = 0; block < n_obj; block += kRowsInCache) {
    for (size_t tree = 0; tree < trees.n_tree; ++tree) {
      for (size_t first = block; first < std::min(block + kRowsInCache, n_obj); first += kTogether) {
        const size_t n_row = std::min(kTogether, n_obj - first);
        int32_t nodes[kTogether];
        std::fill_n(nodes, n_row, trees.roots[tree]);
        for (bool moved = true; moved;) {
          moved = false;
          for (size_t i = 0; i < n_row; ++i) {
            const int32_t child = trees.child_of(nodes[i], features + (first + i) * trees.n_feature);
            moved |= child != nodes[i];
            nodes[i] = child;
          }
        }
        for (size_t i = 0; i < n_row; ++i) leaves[(first + i) * trees.n_tree + tree] = nodes[i];
      }
    }
  }
}

struct Votes {
  size_t n_node, n_vote, n_bin;
  const int32_t *first, *bin;  // a node casts the votes from its `first` up to the next node's
  const float* share;

  struct Span {
    size_t first, end;
  };

  Span cast_by(size_t leaf) const {
    if (leaf >= n_node || size_t(first[leaf]) > n_vote || size_t(first[leaf + 1]) > n_vote)
      throw std::invalid_argument("a leaf points outside the votes");
    return {size_t(first[leaf]), size_t(first[leaf + 1])};
  }
};

// The mean histogram of one row's leaves, of which negative ones do not count. `spans` is room for n_tree.
inline void tally_votes(const Votes& votes, const int32_t* leaves, size_t n_tree, Votes::Span* spans,
                        float* histogram) {
  // All the votes are sent for before any is added, so that the waits for memory overlap.
  size_t n_span = 0;
  for (size_t tree = 0; tree < n_tree; ++tree) {
    if (leaves[tree] < 0) continue;
    const Votes::Span span = spans[n_span++] = votes.cast_by(leaves[tree]);
    __builtin_prefetch(votes.bin + span.first), __builtin_prefetch(votes.share + span.first);
  }
  const float weight = 1.0 / n_span;
  std::fill_n(histogram, votes.n_bin, 0.0f);
  for (const Votes::Span* span = spans; span < spans + n_span; ++span) {
    for (size_t vote = span->first; vote < span->end; ++vote) {
      if (size_t(votes.bin[vote]) >= votes.n_bin)
        throw std::invalid_argument("a vote points outside the bins");
      histogram[votes.bin[vote]] += votes.share[vote] * weight;
    }
  }
}

}  // namespace synthz
