#include "src/io/arrays/column_chunks.hpp"

#include <fmt/core.h>

#include <numeric>

#include "src/comm/lists.hpp"
#include "src/core/log.hpp"
#include "src/core/memory.hpp"
#include "src/core/threads.hpp"
#include "src/io/arrays/row_shelf.hpp"

namespace symnmf {
namespace {

/// A thread turns about so many entries at a time, which bounds the memory that a stream needs.
constexpr Index entries_of_a_strip = 1 << 20;
/// A strip has a start for every row, so it takes at least this many entries for each.
constexpr Index least_entries_a_row = 4;
/// An entry is held at most as decoded, as turned and as received.
constexpr double bytes_in_transit = 24;
/// The regrouped rows stay in memory if they take no more of it, since the solver copies them.
constexpr double share_of_memory = 0.25;

struct ColumnStrip {
  Range chunks;
  Index entries = 0;
};

/// Runs of consecutive chunks, enough to give each of the `workers` one if that is possible.
std::vector<ColumnStrip> cut_into_strips(const ColumnChunks& matrix, Index entries, Index workers) {
  const Index rounds = ceil_div(entries + 1, workers * entries_of_a_strip);
  const Index wanted = std::max(entries / (rounds * workers), least_entries_a_row * matrix.rows);
  std::vector<ColumnStrip> strips;
  for (Index c = 0; c < std::ssize(matrix.chunks); ++c) {
    const Index more = matrix.chunks[c].entries;
    if (strips.empty() || strips.back().entries + more / 2 > wanted) strips.push_back({{c, c}});
    ++strips.back().chunks.end;
    strips.back().entries += more;
  }
  return strips;
}

HostRows turn_dense(const ColumnChunks& matrix, Range chunks) {
  const Index first = matrix.chunks[chunks.begin].columns.begin;
  const Index width = matrix.chunks[chunks.end - 1].columns.end - first;
  HostRows strip{matrix.rows, std::vector<float>(matrix.rows * width)};
  for (Index c = chunks.begin; c < chunks.end; ++c) {
    const HostRows columns = matrix.decode(c);
    float* const corner = strip.values.data() + matrix.chunks[c].columns.begin - first;
    constexpr Index floats_of_a_cache_line = 16;
    for_pieces({0, columns.count}, floats_of_a_cache_line, [&](Range some) {
      for (Index i = 0; i < matrix.rows; ++i) {
        for (Index j = some.begin; j < some.end; ++j)
          corner[i * width + j] = columns.values[j * matrix.rows + i];
      }
    });
  }
  return strip;
}

/// A counting sort by row.
HostRows turn_sparse(const ColumnChunks& matrix, Range chunks) {
  HostRows strip{matrix.rows, {}, std::vector<Index>(matrix.rows + 1)};
  std::vector<HostRows> decoded;
  for (Index c = chunks.begin; c < chunks.end; ++c) {
    for (const int row : decoded.emplace_back(matrix.decode(c)).columns) {
      if (row < 0 || row >= matrix.rows)
        throw InputError(fmt::format("{}: an entry at row {} (from 0) is outside the matrix",
                                     matrix.place, row));
      ++strip.starts[row + 1];
    }
  }
  std::partial_sum(strip.starts.begin(), strip.starts.end(), strip.starts.begin());
  strip.columns.resize(strip.starts.back());
  strip.values.resize(strip.starts.back());
  std::vector<Index> next = strip.starts;
  auto column = static_cast<int>(matrix.chunks[chunks.begin].columns.begin);
  for (const HostRows& columns : decoded) {
    for (Index j = 0; j < columns.count; ++j, ++column) {
      columns.for_row(j, [&](int row, float value) {
        strip.columns[next[row]] = column;
        strip.values[next[row]++] = value;
      });
    }
  }
  return strip;
}

/// Gives each rank its rows of this rank's strip, which may have none. Returns what the ranks gave.
std::vector<HostRows> deal_rows(const Comm& comm, const Partition& rows, HostRows strip) {
  std::vector<HostRows> given(comm.size());
  if (comm.size() == 1) {
    given[0] = std::move(strip);
    return given;
  }
  std::vector<std::vector<Index>> starts(comm.size());
  std::vector<std::vector<int>> columns(comm.size());
  std::vector<std::vector<float>> values(comm.size());
  for (int rank = 0; rank < comm.size() && strip.count > 0; ++rank) {
    const Range theirs = rows.of(rank);
    if (theirs.empty()) continue;
    const Range entries{strip.places(theirs.begin).begin, strip.places(theirs.end - 1).end};
    values[rank].assign(strip.values.begin() + entries.begin, strip.values.begin() + entries.end);
    if (strip.starts.empty()) continue;
    starts[rank] = empty_rows(strip.starts, theirs).starts;
    columns[rank].assign(strip.columns.begin() + entries.begin,
                         strip.columns.begin() + entries.end);
  }
  strip = {};
  starts = deal(comm, std::move(starts));
  columns = deal(comm, std::move(columns));
  values = deal(comm, std::move(values));
  for (int rank = 0; rank < comm.size(); ++rank) {
    if (values[rank].empty()) continue;
    given[rank] = {rows.local(), std::move(values[rank]), std::move(starts[rank]),
                   std::move(columns[rank])};
  }
  return given;
}

}  // namespace

RowSource regroup_by_rows(const Comm& comm, const ColumnChunks& matrix, const Scratch& scratch) {
  const Partition rows = comm.partition(matrix.rows);
  Index entries = 0;
  for (const ColumnChunks::Chunk& chunk : matrix.chunks) entries += chunk.entries;
  const auto threads = static_cast<Index>(comm.min(thread_count()));
  const std::vector<ColumnStrip> strips = cut_into_strips(matrix, entries, threads * comm.size());

  const double memory = comm.min(available_host_memory() / comm.node_size());
  const double of_a_strip =
      bytes_in_transit *
      static_cast<double>(std::ranges::max(strips, {}, &ColumnStrip::entries).entries +
                          matrix.rows);
  if (of_a_strip > memory)
    throw InputError(fmt::format("a chunk of {} needs {} to decode, and each rank has {}",
                                 matrix.place, format_bytes(of_a_strip), format_bytes(memory)));
  const auto at_once =
      std::clamp<Index>(static_cast<Index>(share_of_memory * memory / of_a_strip), 1, threads);
  const double bytes = static_cast<double>(entries) * (matrix.sparse ? 8 : 4) / comm.size();
  const bool spills = scratch.always || bytes > share_of_memory * memory;

  std::shared_ptr<RowShelf> shelf;
  const auto new_shelf = [&] {
    const std::filesystem::path folder = !spills ? ""
                                         : scratch.folder.empty()
                                             ? std::filesystem::temp_directory_path()
                                             : scratch.folder;
    return std::make_shared<RowShelf>(matrix.sparse, folder);
  };
  comm.agree([&] { shelf = new_shelf(); });
  Index stored = 0;
  for_pieces({0, std::ssize(strips)}, at_once * comm.size(), [&](Range round) {
    std::vector<HostRows> turned(ceil_div(round.size(), comm.size()));
    comm.agree([&] {
      heed_stop();
      share_items(std::ssize(turned), entries_of_a_strip, [&](Index slot) {
        const Index at = round.begin + slot * comm.size() + comm.rank();
        if (at < round.end)
          turned[slot] = (matrix.sparse ? turn_sparse : turn_dense)(matrix, strips[at].chunks);
      });
    });
    for (HostRows& strip : turned) {
      std::vector<HostRows> blocks = deal_rows(comm, rows, std::move(strip));
      comm.agree([&] {
        for (HostRows& block : blocks) {
          stored += std::ssize(block.values);
          shelf->add(0, std::move(block));
        }
      });
    }
  });
  // A stream reads the file on every pass, so the strips are joined once, into consecutive rows.
  comm.agree([&] {
    if (!spills || strips.size() == 1) return;
    const std::shared_ptr<RowShelf> by_strip = std::exchange(shelf, new_shelf());
    for_pieces({0, rows.local()}, 1 + entries_of_a_strip * rows.local() / (stored + 1),
               [&](Range some) {
                 heed_stop();
                 shelf->add(some.begin, by_strip->read(some));
               });
  });
  return {
      rows,
      matrix.cols,
      matrix.sparse,
      false,
      static_cast<double>(stored),
      [shelf, first = rows.mine().begin](Range some) { return shelf->read(some.shifted(-first)); }};
}

}  // namespace symnmf
