// A stored S stands for the products of rows that are not at hand: S times the clusters' indicators
// gives each row's product with each cluster's sum. Its diagonal is taken to be its largest entry,
// and the market is the plain mean.

#include <algorithm>
#include <cmath>

#include "kernels/solvers/assignment.hpp"
#include "src/clustering/labels/labels.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

class MatrixSpace : public RowSpace {
 public:
  MatrixSpace(Operator& s, const std::vector<float>& diagonal, In h, double error)
      : s_(s), comm_(s.comm()), largest_(s.largest_entry() * s.unit()) {
    const std::vector<double> squares = download(s.row_squares());
    const Array<double> fitted("fitted diagonal", h.rows);
    add_row_dots(h, h, fitted);
    double on_diagonal = 0;
    for (const double fit : download(fitted)) {
      const std::size_t i = lacking_.size();
      lengths_.push_back(squares[i] > 0 ? 1 : 0);
      lacking_.push_back(lengths_[i] * static_cast<float>(largest_ - diagonal[i] * s.unit()));
      on_diagonal += std::pow((diagonal[i] - fit) * s.unit(), 2);
    }
    active = upload("rows in use", lengths_);
    std::vector<int> everyone(h.rows);
    for (Index i = 0; i < h.rows; ++i) everyone[i] = lengths_[i] > 0 ? 0 : -1;
    market_ = products(everyone, 1, {});
    const double total = dot(comm_, market_, active);
    scale(total > 0 ? static_cast<float>(1 / std::sqrt(total)) : 0, market_, market_);
    // The noise of a correlation is 1/√T. What the fit leaves is at least that, so T errs low.
    const auto n = static_cast<double>(s.rows().n);
    const double noise =
        std::max((error * s.squared_norm() - comm_.sum(on_diagonal)) / (n * (n - 1)),
                 largest_ * largest_ / most_observations);
    for (const float along : download(market_)) {
      const double left = std::max(largest_ - along * along, least_left * largest_);
      lengths_[observations.size()] *= static_cast<float>(std::sqrt(left));
      observations.push_back(static_cast<int>(left * left / noise));
    }
  }

  void measure(Grouping& grouping) override { measure_plainly(grouping); }

  void measure_plainly(Grouping& grouping) override {
    finish(grouping, products(grouping.labels, grouping.k, {}));
  }

  std::vector<float> own_products(const std::vector<int>& labels, Index k,
                                  const std::vector<float>& weights) override {
    return own_entries(labels, products(labels, k, weights));
  }

  Small centre_correlations() const override { return correlations_of(blocks_); }

  Relations relate(const Grouping& grouping) const override {
    return {Small(grouping.k, grouping.k), identity(grouping.k), std::vector<bool>(grouping.k),
            std::vector<bool>(grouping.k), std::vector<bool>(lengths_.size())};
  }

 private:
  /// An S that is not positive definite can put a row wholly along the market.
  static constexpr double least_left = 0.05;
  static constexpr double most_observations = 1e4;  ///< for an S without noise

  /// Each row's product with each cluster's weighted sum, given the market once that is known.
  Array<float> products(const std::vector<int>& labels, Index k, std::vector<float> weights) {
    weights.resize(labels.size(), 1);
    const Array<float> members = memberships(labels, k, upload("weights", weights));
    Array<float> image("products with sums", members.rows, k);
    s_.apply(members, image);
    if (market_.cols > 0) mix(market_, -1 * gram(comm_, market_, members), image, true);
    scale_rows(upload("what the diagonal lacks", lacking_), members, members);
    combine(1, image, 1, members, image);
    return image;
  }

  void finish(Grouping& grouping, In image) {
    blocks_ = comm_.sum(local_cluster_sums(grouping.labels, grouping.k, {}, image));
    Small diagonal(1, grouping.k);
    for (Index c = 0; c < grouping.k; ++c) diagonal(0, c) = blocks_(c, c);
    const Array<float> ones = upload("ones", std::vector<float>(image.rows, 1));
    const Array<float> squares("squared lengths of sums", image.rows, grouping.k);
    mix(ones, diagonal, squares);
    grouping.closeness = clone(image);
    finish_closeness(squares, upload("lengths", lengths_), ones, upload("labels", grouping.labels),
                     upload_rounded("sizes", cluster_sizes(comm_, grouping.labels, grouping.k)),
                     grouping.closeness);
  }

  Operator& s_;
  const Comm& comm_;
  double largest_;              ///< in the operator's units, as all else is
  Array<float> market_;         ///< each row's part along it
  std::vector<float> lengths_;  ///< of the rows without that
  std::vector<float> lacking_;  ///< by which the diagonal falls short of largest_
  Small blocks_;                ///< the products of the clusters' sums
};

}  // namespace

std::unique_ptr<RowSpace> closeness_in_matrix(Source& source, In h, double error) {
  return std::make_unique<MatrixSpace>(source.fitted_part(), source.fitted_diagonal(), h, error);
}

}  // namespace symnmf
