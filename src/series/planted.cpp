#include "kernels/series/planted.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/dense/products.hpp"
#include "src/core/phrase.hpp"
#include "src/core/random.hpp"
#include "src/series/series.hpp"

namespace symnmf {
namespace {

constexpr Index reclassification = 6000;
constexpr Range crisis{9000, 9600};

/// Equal groups for the sectors model; sizes within ±40% for mixing. No group is empty.
std::vector<Index> group_boundaries(const PlantedOptions& options) {
  const Random random{options.seed, Stream::shuffle};
  std::vector<double> cumulative{0};
  for (Index g = 0; g < options.groups; ++g) {
    cumulative.push_back(cumulative.back() + (options.model == Model::sectors
                                                  ? 1
                                                  : random(g, -1).uniform(0, 0.6F, 1.4F)));
  }
  const auto spare = static_cast<double>(options.instruments - options.groups);
  std::vector<Index> boundaries;
  for (Index g = 0; g <= options.groups; ++g)
    boundaries.push_back(g + std::llround(spare * cumulative[g] / cumulative.back()));
  return boundaries;
}

/// Factor `row` at an observation: the groups', then the market's, then the co-crash shock.
float factor_value(const PlantedOptions& options, Index row, Index time) {
  const Draw draw = Random{options.seed, Stream::factor}(time, row);
  if (options.model == Model::mixing_tail) return -draw.pareto(0, 2);  // returns are minus losses
  if (options.model == Model::mixing || row == options.groups) return draw.gaussian(0);
  if (row < options.groups) return draw.sign(0) * draw.pareto(0, 1.4F);
  return crisis.contains(time) && draw.uniform(1) < 0.05F ? -6 * draw.pareto(0, 2) : 0;
}

class PlantedSeries : public Series {
 public:
  PlantedSeries(const Comm& comm, const PlantedOptions& options)
      : model_(options.model),
        boundaries_(upload("group boundaries", group_boundaries(options))),
        universe_{options.instruments, options.seed, boundaries_} {
    rows = comm.partition(options.instruments);
    observations = options.length();
    has_truth = true;
    description = fmt::format("planted {} model: {} instruments in {} groups, {} returns",
                              name_of(model_), rows.n, options.groups, observations);
    std::vector<float> factors;
    for (Index row = 0; row < options.groups + (model_ == Model::sectors ? 2 : 1); ++row) {
      for (Index t = 0; t < observations; ++t) factors.push_back(factor_value(options, row, t));
    }
    factors_ = upload("planted factors", factors, observations);
    if (model_ == Model::sectors) limit_ = clipping_level();
  }

  void read(Range instruments, Range time, Out out) const override {
    const Out loadings = loadings_.workspace("planted loadings", instruments.size(), factors_.rows);
    for (const bool later : {false, true}) {
      const Range part =
          time.within(later ? Range{reclassification, observations + reclassification}
                            : Range{0, reclassification});
      if (part.empty()) continue;
      if (model_ == Model::sectors) {
        sector_loadings(universe_, instruments.begin, later, loadings);
      } else {
        mixing_loadings(universe_, instruments.begin, loadings);
      }
      multiply(loadings, factors_.columns(part), out.columns(part.shifted(-time.begin)),
               {.exact = true});
    }
    const Noise noise = model_ == Model::sectors  ? Noise::signed_pareto
                        : model_ == Model::mixing ? Noise::gaussian
                                                  : Noise::pareto_loss;
    add_noise(noise, universe_.seed, instruments.begin, time.begin, limit_, out);
  }

  std::vector<int> truth(Index time) const override {
    const Array<int> labels("planted groups", rows.local());
    planted_groups(universe_, rows.mine().begin,
                   model_ == Model::sectors && time >= reclassification, labels);
    return download(labels);
  }

 private:
  /// The 99.9% quantile of the size of a return. Every rank takes the same sample, from the first
  /// window, so that a longer series starts with the same values.
  float clipping_level() const {
    const Array<float> sample("clipping sample", std::min<Index>(rows.n, 256),
                              std::min<Index>(observations, 2000));
    PlantedSeries::read({0, sample.rows}, {0, sample.cols}, sample);
    std::vector<float> sizes = download(sample);
    for (float& size : sizes) size = std::abs(size);
    const auto quantile = sizes.begin() + std::ssize(sizes) * 999 / 1000;
    std::nth_element(sizes.begin(), quantile, sizes.end());
    return *quantile;
  }

  Model model_;
  Array<Index> boundaries_;
  Universe universe_;
  Array<float> factors_;
  float limit_ = INFINITY;
  mutable Array<float> loadings_;
};

}  // namespace

std::unique_ptr<Series> planted_series(const Comm& comm, const PlantedOptions& options) {
  if (options.instruments < options.groups || options.instruments > most_instruments) {
    throw InputError(
        phrase("a planted model with {0} groups takes from {0} to {1} instruments, not {2}; see "
               "<--groups>",
               options.groups, most_instruments, options.instruments));
  }
  require_memory(comm, 8.0 * static_cast<double>(options.groups * options.length()),
                 "the planted model");
  return std::make_unique<PlantedSeries>(comm, options);
}

}  // namespace symnmf
