#include <fmt/core.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "src/core/phrase.hpp"
#include "src/io/arrays/array_file.hpp"

namespace symnmf {
namespace {

class ConvertedMatrix : public ArrayFile {
 public:
  /// `scales` has each row's deviation, or else the largest distance alone.
  ConvertedMatrix(std::unique_ptr<ArrayFile> file, MatrixKind kind, std::vector<double> scales)
      : file_(std::move(file)),
        of_distances_(kind == MatrixKind::distance),
        reaches_(std::move(scales)) {
    ArrayFile::operator=(*file_);
    description += ", converted from a " + name_of(kind);
    for (double& reach : reaches_) reach = reach > 0 ? 1 / reach : 0;
  }

  void read(Range r, Range c, View<float> host) const override { read_converted(r, c, host); }
  void read(Range r, Range c, View<double> host) const override { read_converted(r, c, host); }

 private:
  template <class T>
  void read_converted(Range r, Range c, View<T> host) const {
    file_->read(r, c, host);
    for (Index i = 0; i < host.rows; ++i) {
      for (Index j = 0; j < host.cols; ++j) {
        const double share = host(i, j) * reaches_[of_distances_ ? 0 : r.begin + i];
        host(i, j) =
            static_cast<T>(of_distances_ ? 1 - share * share : share * reaches_[c.begin + j]);
      }
    }
  }

  std::unique_ptr<ArrayFile> file_;
  bool of_distances_;
  std::vector<double> reaches_;
};

Small block_of(const ArrayFile& file, Range rows, Range cols) {
  Small block(rows.size(), cols.size());
  file.read(rows, cols, block.view());
  return block;
}

/// The entries among up to 64 instruments from all parts of the matrix.
Small sampled_entries(const Comm& comm, const ArrayFile& file) {
  const Index count = std::min<Index>(file.rows, 64);
  const auto place = [&](Index at) { return at * file.rows / count; };
  Small entries(count, count);
  comm.agree([&] {
    for (Index i = 0; i < count; ++i) {
      if (!comm.partition(file.rows).mine().contains(place(i))) continue;
      const Small row = block_of(file, {place(i), place(i) + 1}, {0, file.cols});
      for (Index j = 0; j < count; ++j) entries(i, j) = row(0, place(j));
    }
  });
  return comm.sum(entries);
}

/// Whether the pairs with the larger entries are those whose rows differ more.
bool rises_with_difference(const Small& a) {
  const Small products = a * transpose(a);
  const double mean = std::accumulate(a.values.begin(), a.values.end(), 0.0) /
                      static_cast<double>(a.rows * (a.rows - 1));
  double covariance = 0;
  for (Index i = 0; i < a.rows; ++i) {
    for (Index j = 0; j < i; ++j) {
      const double elsewhere =
          products(i, i) + products(j, j) - 2 * products(i, j) - 2 * a(i, j) * a(i, j);
      covariance += (a(i, j) - mean) * elsewhere;
    }
  }
  return covariance > 0;
}

/// A distance has a zero diagonal with all else positive. A covariance has one that varies, and is
/// not 1 at most.
MatrixKind apparent_kind(const Comm& comm, const ArrayFile& file) {
  const Small sample = sampled_entries(comm, file);
  // Loading names such an entry.
  if (!std::ranges::all_of(sample.values, [](double x) { return std::abs(x) <= FLT_MAX; }))
    return MatrixKind::similarity;
  std::vector<double> diagonal;
  for (Index i = 0; i < sample.rows; ++i) diagonal.push_back(sample(i, i));
  const double largest = *std::max_element(diagonal.begin(), diagonal.end());
  const auto positive =
      std::count_if(sample.values.begin(), sample.values.end(), [](double x) { return x > 0; });
  if (largest <= 1e-6 * *std::max_element(sample.values.begin(), sample.values.end()))
    return 10 * positive >= 9 * sample.rows * (sample.rows - 1) && rises_with_difference(sample)
               ? MatrixKind::distance
               : MatrixKind::similarity;
  const bool varies = std::any_of(diagonal.begin(), diagonal.end(),
                                  [&](double x) { return x > 0 && 2 * x < largest; });
  return varies && std::abs(largest - 1) > 1e-3 ? MatrixKind::covariance : MatrixKind::similarity;
}

}  // namespace

std::unique_ptr<ArrayFile> as_similarity(const Comm& comm, std::unique_ptr<ArrayFile> file,
                                         MatrixKind kind) {
  if (kind == MatrixKind::similarity) return file;
  if (kind == MatrixKind::automatic) {
    if (const MatrixKind seen = apparent_kind(comm, *file); seen != MatrixKind::similarity) {
      throw InputError(
          phrase("{0} looks like a {1} matrix, which as it stands would give wrong clusters; give "
                 "<--matrix '{1}'>, or <--matrix similarity> if it is not",
                 file->place, name_of(seen)));
    }
    return file;
  }
  const Range mine = comm.partition(file->rows).mine();
  const bool of_distances = kind == MatrixKind::distance;
  std::vector<double> scales;
  comm.agree([&] {
    for (Index i = mine.begin; i < mine.end; ++i) {
      const Small row =
          block_of(*file, {i, i + 1}, of_distances ? Range{0, file->cols} : Range{i, i + 1});
      const auto [least, most] = std::minmax_element(row.values.begin(), row.values.end());
      if (*least < -1e-6 * std::abs(*most))
        throw InputError(fmt::format("{} has {} in row {}, so it is no {} matrix", file->place,
                                     *least, i, name_of(kind)));
      scales.push_back(of_distances ? *most : std::sqrt(*most));
    }
  });
  scales = comm.join(scales);
  if (of_distances) scales = {*std::max_element(scales.begin(), scales.end())};
  return std::make_unique<ConvertedMatrix>(std::move(file), kind, std::move(scales));
}

}  // namespace symnmf
