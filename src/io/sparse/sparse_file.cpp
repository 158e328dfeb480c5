#include "src/io/sparse/sparse_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <optional>

#include "src/core/phrase.hpp"
#include "src/core/timer.hpp"
#include "src/io/sparse/edge_list.hpp"
#include "src/io/sparse/entry_collector.hpp"
#include "src/io/spz/spz_file.hpp"

namespace symnmf {
namespace {

void scan_columns(const ColumnChunks& matrix, const EntrySink& sink) {
  sink.shape(matrix.rows, matrix.cols);
  for (Index chunk = 0; chunk < std::ssize(matrix.chunks); ++chunk) {
    const HostRows columns = matrix.decode(chunk);
    for (Index j = 0; j < columns.count; ++j) {
      columns.for_row(j, [&](int i, float value) {
        sink.add(i, matrix.chunks[chunk].columns.begin + j, value, false);
      });
    }
  }
}

std::vector<std::string> names_both_ways(const SpzMatrix& file) {
  const auto& names = file.row_names.empty() ? file.column_names : file.row_names;
  if ((!file.column_names.empty() && names != file.column_names) ||
      (!names.empty() && std::ssize(names) != file.chunks.rows))
    throw InputError(file.chunks.place + " does not have the same names for its rows and columns");
  require_distinct(names, file.chunks.place);
  return names;
}

// Checking symmetry needs the transpose, so every rank sees all entries.
SparseFile collect_symmetric(const Comm& comm, const InputFile& source) {
  std::string place = source.path.string();
  std::optional<EntryCollector> collector;
  const EntrySink sink{[&](Index rows, Index cols) {
                         if (rows != cols)
                           throw InputError(phrase("{} is {} x {}, not square; see <symnmf nmf>",
                                                   place, rows, cols));
                         collector.emplace(comm, rows, place);
                       },
                       [&](Index i, Index j, double value, bool mirrored) {
                         collector->add(i, j, value, mirrored);
                       }};
  if (is_edge_list(source)) {
    std::vector<std::string> nodes = scan_edge_list(source, sink);
    SparseFile graph = collector->finish("an edge list", collector->added);
    graph.names = std::move(nodes);
    return graph;
  }
  if (source.format == InputFile::Format::spz) {
    const SpzMatrix file = open_spz(Comm(), source);
    scan_columns(file.chunks, sink);
    SparseFile result = collector->finish(file.description, collector->added);
    result.names = names_both_ways(file);
    return result;
  }
  if (source.format != InputFile::Format::hdf5) {
    const Index stored = scan_matrix_market(source, sink);
    return collector->finish("Matrix Market", stored);
  }
  const CompressedGroup matrix(source);
  place = matrix.place;
  matrix.scan(sink);
  SparseFile result = collector->finish("HDF5 CSR " + matrix.group, matrix.indices.rows);
  result.names = matrix.beside({"instruments"}, matrix.rows);
  result.groups = number_groups(matrix.beside({"labels"}, matrix.rows));
  require_distinct(result.names, place);
  return result;
}

/// Keeps the order within each row.
void sort_by_row(std::vector<SparseEntry>& entries) {
  std::vector<Index> places(std::ranges::max(entries, {}, &SparseEntry::row).row + 2);
  for (const SparseEntry& entry : entries) ++places[entry.row + 1];
  std::partial_sum(places.begin(), places.end(), places.begin());
  std::vector<SparseEntry> sorted(entries.size());
  for (const SparseEntry& entry : entries) sorted[places[entry.row]++] = entry;
  entries = std::move(sorted);
}

}  // namespace

void sort_entries(std::vector<SparseEntry>& entries) {
  if (!std::ranges::is_sorted(entries, {}, &SparseEntry::row)) sort_by_row(entries);
  for (auto first = entries.begin(); first != entries.end();) {
    const auto end = std::find_if(first, entries.end(),
                                  [&](const SparseEntry& e) { return e.row != first->row; });
    std::sort(first, end, [](const auto& a, const auto& b) { return a.column < b.column; });
    first = end;
  }
  std::size_t kept = 0;
  for (const SparseEntry& entry : entries) {
    if (kept > 0 && entries[kept - 1].row == entry.row &&
        entries[kept - 1].column == entry.column) {
      entries[kept - 1].value += entry.value;
    } else {
      entries[kept++] = entry;
    }
  }
  entries.resize(kept);
}

bool is_sparse(const InputFile& source) {
  return source.format == InputFile::Format::matrix_market || is_edge_list(source) ||
         (source.format == InputFile::Format::spz && is_sparse_spz(source)) ||
         (source.format == InputFile::Format::hdf5 && !compressed_group(source).empty());
}

SparseFile read_sparse(const Comm& comm, const InputFile& source) {
  const Charge charge(Activity::io);
  SparseFile result;
  comm.agree([&] { result = collect_symmetric(comm, source); });
  return result;
}

}  // namespace symnmf
