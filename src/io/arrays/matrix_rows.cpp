#include "src/io/arrays/matrix_rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <mutex>
#include <numeric>
#include <optional>

#include "src/core/phrase.hpp"
#include "src/core/threads.hpp"
#include "src/core/timer.hpp"
#include "src/io/arrays/array_file.hpp"
#include "src/io/borrowed.hpp"
#include "src/io/sparse/sparse_entries.hpp"
#include "src/io/spz/spz_file.hpp"
#include "src/io/table/grid.hpp"
#include "src/io/table/table_matrix.hpp"

namespace symnmf {
namespace {

MatrixRows dense_rows(const Comm& comm, const std::shared_ptr<const ArrayFile>& file) {
  const Partition rows = comm.partition(file->rows);
  const auto read = [file](Range some) {
    HostRows slab{some.size(), std::vector<float>(some.size() * file->cols)};
    file->read(some, {0, file->cols}, Out{slab.values.data(), slab.count, file->cols, file->cols});
    return slab;
  };
  const bool only_columns = file->names == file->column_names && file->rows != file->cols;
  const bool dated = file->column_names.empty() && std::ssize(file->dates) == file->cols;
  return {{rows, file->cols, false, false, static_cast<double>(rows.local() * file->cols), read},
          only_columns ? std::vector<std::string>() : file->names,
          dated ? file->dates : file->column_names,
          file->place,
          file->description};
}

MatrixRows matrix_market_rows(const Comm& comm, const InputFile& source) {
  std::optional<OwnEntries> own;
  scan_matrix_market(source, {[&](Index rows, Index cols) {
                                own.emplace(comm.partition(rows), cols, source.path);
                              },
                              [&](Index i, Index j, double value, bool mirrored) {
                                own.value().add(i, j, value);
                                if (mirrored && i != j) own.value().add(j, i, value);
                              }});
  return {own.value().finish(), names_beside_10x(source, {"features", "genes"}),
          names_beside_10x(source, {"barcodes"}), source.path, "Matrix Market"};
}

/// Rows of a CSR matrix, or columns of a CSC one.
HostRows compressed_lines(const CompressedGroup& file, Range lines) {
  HostRows slab = empty_rows(file.starts, lines);
  const Range entries{file.starts[lines.begin], file.starts[lines.end]};
  slab.columns.resize(entries.size());
  slab.values.resize(entries.size());
  file.indices.read<int>(entries, {0, 1}, {slab.columns.data(), entries.size(), 1, 1});
  file.values.read<float>(entries, {0, 1}, {slab.values.data(), entries.size(), 1, 1});
  return slab;
}

RowSource regrouped_columns(const Comm& comm, const CompressedGroup& file, const Scratch& scratch) {
  constexpr Index columns_of_a_chunk = 256;
  ColumnChunks matrix{.rows = file.rows, .cols = file.cols, .sparse = true, .place = file.place};
  for_pieces({0, file.cols}, columns_of_a_chunk, [&](Range some) {
    matrix.chunks.push_back({some, file.starts[some.end] - file.starts[some.begin]});
  });
  std::mutex hdf5;
  matrix.decode = [&](Index chunk) {
    const std::lock_guard one_thread(hdf5);
    return compressed_lines(file, matrix.chunks[chunk].columns);
  };
  return regroup_by_rows(comm, matrix, scratch);
}

/// CSR is read in place, slab by slab. Collective.
MatrixRows compressed_rows(const Comm& comm, const InputFile& source, const Scratch& scratch) {
  std::shared_ptr<const CompressedGroup> file;
  MatrixRows matrix;
  comm.agree([&] {
    file = std::make_shared<const CompressedGroup>(source);
    if (file->cols == 0) {
      throw InputError(file->place +
                       " does not say how many columns it has; add `shape`, as a dataset or an "
                       "attribute of the group");
    }
    require_shape(file->rows, file->cols, file->place);
    matrix = {{},
              file->row_names(),
              file->beside({"columns", "barcodes", file->file.index_of("var")}, file->cols),
              file->place,
              fmt::format("HDF5 {} {}", file->by_column ? "CSC" : "CSR", file->group)};
  });
  if (file->by_column) {
    matrix.source = regrouped_columns(comm, *file, scratch);
    return matrix;
  }
  const Partition rows = comm.partition(file->rows);
  const Index stored = file->starts[rows.mine().end] - file->starts[rows.mine().begin];
  matrix.source = {rows, file->cols, true, false, static_cast<double>(stored), [file](Range some) {
                     return compressed_lines(*file, some);
                   }};
  return matrix;
}

/// Collective.
MatrixRows stored_rows(const Comm& comm, const InputFile& source, Decimal decimal,
                       const Scratch& scratch) {
  using Format = InputFile::Format;
  const Charge charge(Activity::io);
  if (source.format == Format::spz) {
    SpzMatrix file = open_spz(comm, source);
    return {regroup_by_rows(comm, file.chunks, scratch), std::move(file.row_names),
            std::move(file.column_names), source.path, file.description};
  }
  bool compressed = false;
  comm.agree([&] { compressed = source.format == Format::hdf5 && is_sparse(source); });
  if (compressed) return compressed_rows(comm, source, scratch);
  MatrixRows matrix;
  comm.agree([&] {
    matrix = source.format == Format::matrix_market
                 ? matrix_market_rows(comm, source)
                 : dense_rows(comm, source.is_table()
                                        ? open_table_matrix(comm, source, decimal, false)
                                        : open_array(source, {"/A", "/X", "/S", "/returns", "/H"}));
  });
  return matrix;
}

Index entries_a_row(const HostRows& rows) { return 1 + std::ssize(rows.values) / (rows.count + 1); }

void check_entries(const HostRows& rows, Index first, Index cols, bool may_be_negative,
                   const std::string& place) {
  const auto bad = [least = may_be_negative ? -1e15F : 0](float value) {
    return value < least || value > 1e15F;
  };
  share_items(rows.count, entries_a_row(rows), [&](Index i) {
    const Range row = rows.places(i);
    const bool inside = rows.starts.empty() || row.empty() ||
                        (rows.columns[row.begin] >= 0 && rows.columns[row.end - 1] < cols);
    if (inside &&
        std::count_if(rows.values.begin() + row.begin, rows.values.begin() + row.end, bad) == 0)
      return;
    rows.for_row(i, [&](int j, float value) {
      if (j >= 0 && j < cols && !bad(value)) return;
      throw InputError(fmt::format(
          "{}: the entry {} at row {}, column {} (from 0) {}", place, value, first + i, j,
          !bad(value)                     ? "is outside the matrix"
          : value < 0 && !may_be_negative ? phrase("is negative; <symnmf svd> takes such a matrix")
                                          : "is past the limit of 1e15"));
    });
  });
}

}  // namespace

void require_shape(Index rows, Index cols, const std::string& place) {
  if (std::min(rows, cols) >= 1 && std::max(rows, cols) <= most_instruments) return;
  throw InputError(fmt::format("{} is {} x {}; the limit is 1 to {} each way", place, rows, cols,
                               most_instruments));
}

HostRows tidied(HostRows rows) {
  const auto columns = rows.columns.begin();
  std::atomic<bool> in_order = true;
  share_items(rows.count, entries_a_row(rows), [&](Index i) {
    int falls = 0;
    for (Index e = rows.starts[i] + 1; e < rows.starts[i + 1]; ++e)
      falls += columns[e] <= columns[e - 1] ? 1 : 0;
    if (falls > 0) in_order = false;
  });
  if (in_order) return rows;
  HostRows tidy{0, {}, {0}};
  for (Index i = 0; i < rows.count; ++i, tidy.end_row()) {
    std::vector<SparseEntry> entries;
    rows.for_row(i, [&](int j, float value) { entries.push_back({0, j, value}); });
    sort_entries(entries);
    for (const SparseEntry& entry : entries) tidy.add(entry.column, entry.value);
  }
  return tidy;
}

HostRows empty_rows(std::span<const Index> starts, Range lines) {
  HostRows rows{lines.size()};
  for (Index i = lines.begin; i <= lines.end; ++i)
    rows.starts.push_back(starts[i] - starts[lines.begin]);
  return rows;
}

OwnEntries::OwnEntries(const Partition& rows, Index cols, std::string place)
    : rows_(rows), cols_(cols), place_(std::move(place)) {
  require_shape(rows.n, cols, place_);
}

void OwnEntries::add(Index row, Index column, double value) {
  if (!Range{0, rows_.n}.contains(row) || !Range{0, cols_}.contains(column)) {
    throw InputError(
        fmt::format("{}: the entry {} at row {}, column {} (from 0) is outside the matrix", place_,
                    value, row, column));
  }
  if (value == 0 || !rows_.mine().contains(row)) return;
  entry_rows_.push_back(static_cast<int>(row - rows_.mine().begin));
  entries_.add(static_cast<int>(column), static_cast<float>(value));
}

RowSource OwnEntries::finish() {
  const auto all = std::make_shared<HostRows>(entries_);
  all->starts.assign(rows_.local() + 1, 0);
  for (const int row : entry_rows_) ++all->starts[row + 1];
  std::partial_sum(all->starts.begin(), all->starts.end(), all->starts.begin());
  std::vector<Index> next = all->starts;
  for (std::size_t e = 0; e < entry_rows_.size(); ++e) {
    const Index at = next[entry_rows_[e]]++;
    all->columns[at] = entries_.columns[e];
    all->values[at] = entries_.values[e];
  }
  const auto read = [all, first = rows_.mine().begin](Range some) {
    return copy_of_lines<float>(all->starts, all->columns, all->values, some.shifted(-first));
  };
  return {rows_, cols_, true, false, static_cast<double>(entry_rows_.size()), read};
}

MatrixRows open_rows(const Comm& comm, const Input& input, const ReadOptions& options,
                     bool may_be_negative, const std::string& mark, const Scratch& scratch) {
  MatrixRows matrix;
  if (const auto* path = std::get_if<std::string>(&input)) {
    matrix =
        stored_rows(comm, agreed_file(comm, *path, options.encoding), options.decimal, scratch);
  } else if (const auto* dense = std::get_if<HostMatrix>(&input)) {
    matrix = dense_rows(comm, borrow_dense_rows(comm, *dense, mark));
  } else if (const auto* sparse = std::get_if<HostCsr>(&input)) {
    matrix = borrow_sparse_rows(comm, *sparse, mark);
  } else {
    throw InputError(mark + " is a panel of prices or returns; give it as a matrix");
  }
  RowSource& source = matrix.source;
  comm.agree([&] {
    require_shape(source.rows.n, source.cols, matrix.place);
    for (const auto& [names, count] :
         {std::pair(&matrix.names, source.rows.n), std::pair(&matrix.column_names, source.cols)}) {
      if (!names->empty() && std::ssize(*names) != count)
        throw InputError(fmt::format("{} has {} rows or columns, but {} names for them",
                                     matrix.place, count, names->size()));
      require_distinct(*names, matrix.place);
    }
  });
  source.read = [=, read = std::move(source.read), cols = source.cols, sparse = source.sparse,
                 place = matrix.place](Range some) {
    HostRows rows = sparse ? tidied(read(some)) : read(some);
    check_entries(rows, some.begin, cols, may_be_negative, place);
    return rows;
  };
  return matrix;
}

}  // namespace symnmf
