// Each instrument's residuals become the signs of 512 random projections. Two instruments differ in
// a share of those bits that is their angle over π (Charikar 2002), and tend to lie close once all
// are sorted by any word of the bits.

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "src/risk/links.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

constexpr Index words = 8;
constexpr Index bits = 64 * words;
constexpr Index most_for_all_pairs = 2048;
constexpr Index neighbours_a_side = 128;
constexpr std::size_t most_pairs = 2000;

struct Sketch {
  Index instrument = 0;
  std::array<std::uint64_t, words> signs{};
};

struct Match {
  int excess = 0;  ///< of the bits that agree, or of those that differ, over half
  Index instrument = 0;
  Index partner = 0;
};

int excess_of(const Sketch& a, const Sketch& b) {
  int agreeing = 0;
  for (Index w = 0; w < words; ++w) {
    agreeing += 32 - std::popcount(a.signs[w] ^ b.signs[w]);
    if (w == 1 && std::abs(agreeing) < 6) return 0;  // most pairs end here
  }
  return std::abs(agreeing);
}

/// Of this rank's instruments that have specific risk. At a high leverage, residuals only mirror
/// the others'.
std::vector<Sketch> sketches_of(const Comm& comm, const Series& series,
                                const std::vector<double>& weights,
                                const std::vector<double>& leverages, const RiskModel& model) {
  const Index old =
      std::ranges::find_if(weights, [](double weight) { return weight >= 0.1; }) - weights.begin();
  const Range days{std::max(std::min(old, series.observations - 1), series.observations - 500),
                   series.observations};
  const Array<float> directions("random directions", days.size(), bits, Contents::unset);
  fill_gaussian(directions, 0, 0);
  std::vector<double> roots(weights.begin() + days.begin, weights.end());
  for (double& root : roots) root = std::sqrt(root);
  scale_rows(upload_rounded("roots of weights", roots), directions, directions);
  std::vector<Sketch> sketches;
  Array<float> space;
  series.for_blocks(comm, days, "linked instruments", [&](Range rows, Out block) {
    const Out projections = space.workspace("projections", block.rows, bits);
    model.subtract_from(rows, days, block);
    centre_rows(block, true);
    finish_rows(block, false);
    multiply(block, directions, projections, {.exact = true});
    read_on_host(projections, [&](In host) {
      for (Index i = 0; i < host.rows; ++i) {
        if (model.specific_variances[rows.begin + i] == 0 || leverages[rows.begin + i] > 0.6 ||
            host(i, 0) == 0)
          continue;
        Sketch& sketch = sketches.emplace_back(Sketch{series.rows.mine().begin + rows.begin + i});
        for (Index j = 0; j < bits; ++j)
          sketch.signs[j / 64] |= static_cast<std::uint64_t>(host(i, j) > 0) << (j % 64);
      }
    });
  });
  return sketches;
}

void keep_strongest(std::vector<Match>& matches) {
  std::ranges::sort(matches, {}, [](const Match& m) { return std::pair(-m.excess, m.instrument); });
  matches.resize(std::min(matches.size(), most_pairs));
}

}  // namespace

std::vector<std::array<Index, 2>> likely_partners(const Comm& comm, const Series& series,
                                                  const std::vector<double>& weights,
                                                  const std::vector<double>& leverages,
                                                  const RiskModel& model) {
  std::vector<Sketch> all = comm.join(sketches_of(comm, series, weights, leverages, model));
  const Index n = std::ssize(all);
  const bool few = n <= most_for_all_pairs;
  const Range mine = series.rows.mine();
  // A correlation of 0.5 gives an excess of 85 ± 11.
  std::vector<Match> best(mine.size(), {few ? 55 : 70, -1});
  for (Index w = 0; w < (few ? 1 : words); ++w) {
    std::ranges::sort(all, {}, [w](const Sketch& s) {
      return std::pair(std::min(s.signs[w], ~s.signs[w]), s.instrument);
    });
    for (Index at = 0; at < n; ++at) {
      if (!mine.contains(all[at].instrument)) continue;
      Match& match = best[all[at].instrument - mine.begin];
      const Index reach = few ? n : neighbours_a_side;
      for (Index other = std::max<Index>(at - reach, 0); other < std::min(at + reach, n); ++other) {
        const int excess = other == at ? 0 : excess_of(all[at], all[other]);
        if (excess > match.excess) match = {excess, all[at].instrument, all[other].instrument};
      }
    }
  }
  std::erase_if(best, [](const Match& match) { return match.instrument < 0; });
  keep_strongest(best);
  best = comm.join(best);
  keep_strongest(best);
  std::vector<std::array<Index, 2>> pairs;
  pairs.reserve(best.size());
  for (const Match& match : best) pairs.push_back({match.instrument, match.partner});
  return pairs;
}

}  // namespace symnmf
