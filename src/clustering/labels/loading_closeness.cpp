// Without a series, closeness is the cosine between a row of H and the mean direction of a
// cluster's rows.

#include <algorithm>
#include <cmath>

#include "kernels/solvers/assignment.hpp"
#include "src/clustering/labels/closeness.hpp"
#include "src/clustering/labels/labels.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

class LoadingSpace : public Closeness {
 public:
  LoadingSpace(const Comm& comm, In h, double diagonal)
      : comm_(comm), h_(h), diagonal_(diagonal), squares_("squared loadings", h.rows) {
    active = Array<float>("inverse lengths", h.rows);
    add_row_dots(h, h, squares_);
    inverse_roots(squares_, active);
  }

  void measure(Grouping& grouping) override {
    centres_ = comm_.sum(local_cluster_sums(grouping.labels, grouping.k, active, h_));
    const Small products = centres_ * transpose(centres_);
    std::vector<double> inverses(grouping.k);
    for (Index c = 0; c < grouping.k; ++c)
      inverses[c] = products(c, c) > 0 ? 1 / std::sqrt(products(c, c)) : 0;
    mix(h_, scale_columns(transpose(centres_), inverses), grouping.closeness);
    scale_rows(active, grouping.closeness, grouping.closeness);
  }

  Relations relate(const Grouping& grouping) const override {
    return {cluster_means(comm_, grouping.labels, grouping.k, grouping.closeness),
            cosines(centres_), std::vector<bool>(grouping.k), std::vector<bool>(grouping.k),
            std::vector<bool>(h_.rows)};
  }

  // With HHᵀ for S off its diagonal d, the rest of a cluster sums to r = Σh − hᵢ and has the
  // variance ‖r‖² + Σ(d − ‖hⱼ‖²).
  std::vector<float> strengths(const Grouping& grouping) const override {
    const std::vector<int>& labels = grouping.labels;
    const Small sums = comm_.sum(local_cluster_sums(labels, grouping.k, {}, h_));
    const Array<float> products("products with sums", h_.rows, grouping.k, Contents::unset);
    mix(h_, transpose(sums), products);
    std::vector<float> result = own_entries(labels, products);
    const std::vector<double> squares = download(squares_);
    const auto specific = [&](Index i) { return std::max(diagonal_ - squares[i], 0.0); };
    std::vector<double> specifics(grouping.k);
    for (Index i = 0; i < h_.rows; ++i) {
      if (labels[i] >= 0) specifics[labels[i]] += specific(i);
    }
    specifics = comm_.sum(specifics);
    const Small common = sums * transpose(sums);
    for (Index i = 0; i < h_.rows; ++i) {
      const int c = labels[i];
      if (c < 0) continue;
      const double rest = common(c, c) - 2 * result[i] + squares[i] + specifics[c] - specific(i);
      result[i] = static_cast<float>((result[i] - squares[i]) /
                                     std::sqrt(rest * (squares[i] + specific(i))));
    }
    return result;
  }

 private:
  const Comm& comm_;
  In h_;
  double diagonal_;
  Array<double> squares_;
  Small centres_;
};

}  // namespace

std::unique_ptr<Closeness> closeness_of_loadings(const Comm& comm, In h, double diagonal) {
  return std::make_unique<LoadingSpace>(comm, h, diagonal);
}

}  // namespace symnmf
