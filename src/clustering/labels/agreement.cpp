#include "src/clustering/labels/agreement.hpp"

#include <algorithm>
#include <cmath>

namespace symnmf {
namespace {

struct Margins {
  explicit Margins(const Small& table) : rows(table.rows), cols(table.cols) {
    for (Index i = 0; i < table.rows; ++i) {
      for (Index j = 0; j < table.cols; ++j) {
        rows[i] += table(i, j);
        cols[j] += table(i, j);
        total += table(i, j);
      }
    }
  }
  std::vector<double> rows;
  std::vector<double> cols;
  double total = 0;
};

double pairs_within(const std::vector<double>& counts) {
  double pairs = 0;
  for (const double count : counts) pairs += count * (count - 1) / 2;
  return pairs;
}

double entropy(const std::vector<double>& counts, double total) {
  double sum = 0;
  for (const double count : counts) sum -= count > 0 ? count / total * std::log(count / total) : 0;
  return sum;
}

}  // namespace

Small contingency(const Comm& comm, const std::vector<int>& a, const std::vector<int>& b, Index k) {
  const auto count = [&](const std::vector<int>& labels) {
    return std::max(
        k, 1 + static_cast<Index>(comm.max(
                   labels.empty() ? -1 : *std::max_element(labels.begin(), labels.end()))));
  };
  const Index rows = count(a);
  Small table(rows, count(b));
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (a[i] >= 0 && b[i] >= 0) ++table(a[i], b[i]);
  }
  return comm.sum(table);
}

double adjusted_rand_index(const Small& table) {
  const Margins margins(table);
  const double in_rows = pairs_within(margins.rows);
  const double in_cols = pairs_within(margins.cols);
  if (margins.total < 2) return 0;
  const double expected = in_rows * (in_cols / pairs_within({margins.total}));
  const double most = (in_rows + in_cols) / 2;
  return most == expected ? 1 : (pairs_within(table.values) - expected) / (most - expected);
}

double normalised_mutual_information(const Small& table) {
  const Margins margins(table);
  const double both = entropy(margins.rows, margins.total) + entropy(margins.cols, margins.total);
  return both == 0 ? 1
                   : std::clamp(2 * (both - entropy(table.values, margins.total)) / both, 0.0, 1.0);
}

// The Hungarian method by shortest augmenting paths, in O(k³). Column k is where each path starts.
std::vector<int> best_matching(const Small& overlaps) {
  const int k = static_cast<int>(overlaps.rows);
  std::vector<double> row_price(k);
  std::vector<double> col_price(k + 1);
  std::vector<int> row_of(k + 1, -1);
  for (int row = 0; row < k; ++row) {
    std::vector<double> slack(k + 1, HUGE_VAL);
    std::vector<int> came_from(k + 1, k);
    std::vector<bool> reached(k + 1);
    int col = k;
    for (row_of[k] = row; row_of[col] >= 0;) {
      reached[col] = true;
      int next = -1;
      for (int j = 0; j < k; ++j) {
        if (reached[j]) continue;
        const double cost = -overlaps(row_of[col], j) - row_price[row_of[col]] - col_price[j];
        if (cost < slack[j]) {
          slack[j] = cost;
          came_from[j] = col;
        }
        if (next < 0 || slack[j] < slack[next]) next = j;
      }
      const double step = slack[next];
      for (int j = 0; j <= k; ++j) {
        if (reached[j]) row_price[row_of[j]] += step;
        (reached[j] ? col_price[j] : slack[j]) -= step;
      }
      col = next;
    }
    for (; col != k; col = came_from[col]) row_of[col] = row_of[came_from[col]];
  }
  std::vector<int> matching(k);
  for (int j = 0; j < k; ++j) matching[row_of[j]] = j;
  return matching;
}

}  // namespace symnmf
