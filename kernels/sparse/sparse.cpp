#include "kernels/sparse/sparse.hpp"

#include <numeric>

#include "kernels/cuda/sparse.hpp"
#include "kernels/dense/products.hpp"
#include "kernels/runtime/kokkos.hpp"
#include "kernels/simd/simd.hpp"

namespace symnmf {

/// What a kernel captures of SparseRows.
struct Compressed {
  const Index* starts;
  const int* columns;
  const float* values;

  explicit Compressed(const SparseRows& a)
      : starts(a.starts.data), columns(a.columns.data), values(a.values.data) {}
};

SparseRows::SparseRows(Index row_count, const std::vector<SparseEntry>& entries) {
  std::vector<Index> counts(row_count + 1);
  std::vector<int> host_columns(entries.size());
  std::vector<float> host_values(entries.size());
  for (std::size_t e = 0; e < entries.size(); ++e) {
    ++counts[entries[e].row + 1];
    host_columns[e] = entries[e].column;
    host_values[e] = entries[e].value;
  }
  std::partial_sum(counts.begin(), counts.end(), counts.begin());
  starts = upload("sparse starts", counts);
  columns = upload("sparse columns", host_columns);
  values = upload("sparse values", host_values);
  for (auto first = counts.begin(); device_is_gpu && first + 1 < counts.end();) {
    const auto end = std::lower_bound(first + 2, counts.end(), *first + operand_limit());
    std::vector<int> own(end - first);
    std::transform(first, end, own.begin(),
                   [&](Index at) { return static_cast<int>(at - *first); });
    pieces.push_back({{first - counts.begin(), end - 1 - counts.begin()},
                      {*first, end[-1]},
                      upload("sparse starts", own)});
    first = end - 1;
  }
}

void sparse_multiply(const SparseRows& pattern, In values, float factor, In x, Out y, bool add) {
  if constexpr (device_is_gpu) {
    for (const auto& [rows, entries, starts] : pattern.pieces) {
      cuda::sparse_multiply(
          {rows.size(), x.rows, entries.size(), starts.data, pattern.columns.data + entries.begin},
          values.data + entries.begin, factor, x, y.slice(rows), add, cuda::Order::fixed);
    }
    return;
  }
  constexpr Index step = 256;
  const simd::Band whole{y.rows, 1, pattern.starts.data, pattern.columns.data};
  Kokkos::parallel_for("sparse product", HostLoop(0, ceil_div(y.rows, step)), [=](Index piece) {
    const Range rows = Range{piece * step, (piece + 1) * step}.within({0, y.rows});
    simd::sparse_multiply(whole, rows, values.data, factor, x, y, add);
  });
}

void add_sparse_row_squares(const SparseRows& a, double factor, View<double> totals) {
  const Compressed m(a);
  Kokkos::parallel_for(
      "sparse row squares", Loop(0, totals.rows), KOKKOS_LAMBDA(Index i) {
        for (Index e = m.starts[i]; e < m.starts[i + 1]; ++e)
          totals[i] += factor * square(m.values[e]);
      });
}

void sample_products(const SparseRows& pattern, In local, In all, Out values) {
  sample_products(pattern, local, {0, all.rows}, all, values);
}

void sample_products(const SparseRows& pattern, In local, Range columns, In others, Out values) {
  const Compressed m(pattern);
  Kokkos::parallel_for(
      "sample products", Loop(0, local.rows), KOKKOS_LAMBDA(Index i) {
        for (Index e = m.starts[i]; e < m.starts[i + 1]; ++e) {
          if (!columns.contains(m.columns[e])) continue;
          const float* other = &others(m.columns[e] - columns.begin, 0);
          float sum[4] = {};
          Index j = 0;
          for (; j + 4 <= local.cols; j += 4) {
            for (int lane = 0; lane < 4; ++lane) sum[lane] += local(i, j + lane) * other[j + lane];
          }
          for (; j < local.cols; ++j) sum[0] += local(i, j) * other[j];
          values[e] = (sum[0] + sum[1]) + (sum[2] + sum[3]);
        }
      });
}

void sample_dense(const SparseRows& pattern, Index first_row, In dense, Out values) {
  const Compressed m(pattern);
  Kokkos::parallel_for(
      "sample dense", Loop(0, dense.rows), KOKKOS_LAMBDA(Index i) {
        for (Index e = m.starts[first_row + i]; e < m.starts[first_row + i + 1]; ++e)
          values[e] = dense(i, m.columns[e]);
      });
}

void sample_sparse(const SparseRows& pattern, const SparseRows& matrix, Out values) {
  const Compressed wanted(pattern);
  const Compressed held(matrix);
  Kokkos::parallel_for(
      "sample sparse", Loop(0, pattern.rows()), KOKKOS_LAMBDA(Index i) {
        Index at = held.starts[i];
        for (Index e = wanted.starts[i]; e < wanted.starts[i + 1]; ++e) {
          while (at < held.starts[i + 1] && held.columns[at] < wanted.columns[e]) ++at;
          values[e] = at < held.starts[i + 1] && held.columns[at] == wanted.columns[e]
                          ? held.values[at]
                          : 0;
        }
      });
}

}  // namespace symnmf
