#include "src/io/borrowed.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "src/comm/lists.hpp"
#include "src/core/phrase.hpp"
#include "src/io/sparse/entry_collector.hpp"

namespace symnmf {
namespace {

/// Which instruments each rank was given.
struct Blocks {
  /// `values` has taken in this rank's. Ranks with the same names and values each have them all.
  Blocks(const Comm& comm, Index count, const std::vector<std::string>& own_names, Sameness values,
         const std::string& place) {
    comm.agree([&] {
      if (own_names.empty() || std::ssize(own_names) == count) return;
      throw InputError(
          fmt::format("{} has {} instruments, but {} names", place, count, own_names.size()));
    });
    for (const std::string& name : own_names) values.add(name);
    whole = values.add(std::to_string(count)).holds(comm);
    Index n = 0;
    for (const Index size : comm.join(std::vector{count})) {
      held.push_back(whole ? Range{0, size} : Range{n, n + size});
      n = held.back().end;
    }
    rows = comm.partition(n);
    names = whole ? own_names : join_texts(comm, own_names);
    for (std::string& name : names) name = normal_form(std::move(name));
    if (n < 1 || n > most_instruments)
      throw InputError(
          fmt::format("{} has {} instruments; the limit is 1 to {}", place, n, most_instruments));
    if (!names.empty() && std::ssize(names) != n)
      throw InputError(place + " has names on some ranks and none on others");
    require_distinct(names, place);
  }

  Range mine() const { return held[rows.rank]; }

  Partition rows;
  std::vector<Range> held;
  std::vector<std::string> names;  ///< of all instruments, or empty
  bool whole = false;              ///< every rank has them all
};

/// Sends pack(peer) to every other rank, and returns what each sent here.
std::vector<std::vector<double>> deal_to_peers(
    const Comm& comm, const std::function<std::vector<double>(int)>& pack) {
  std::vector<std::vector<double>> parcels(comm.size());
  comm.agree([&] {
    for (int peer = 0; peer < comm.size(); ++peer) {
      if (peer != comm.rank()) parcels[peer] = pack(peer);
    }
  });
  return deal(comm, std::move(parcels));
}

/// The rows that the partition gives this rank.
class OwnRows {
 public:
  OwnRows(const Comm& comm, const Blocks& blocks, const Borrowed& given, Index cols) {
    parts_.emplace_back(blocks.mine(), given);
    if (blocks.whole) return;
    received_ = deal_to_peers(comm, [&](int peer) {
      const Range theirs = blocks.rows.of(peer).within(blocks.mine());
      std::vector<double> values(theirs.size() * cols);
      read_borrowed(given, theirs.shifted(-blocks.mine().begin), {0, cols},
                    View<double>{values.data(), theirs.size(), cols, cols});
      return values;
    });
    for (int peer = 0; peer < comm.size(); ++peer) {
      const Range sent = blocks.rows.mine().within(blocks.held[peer]);
      if (peer != comm.rank())
        parts_.emplace_back(sent, Borrowed{received_[peer].data(), sent.size(), cols});
    }
  }

  template <class T>
  void read(Range rows, Range cols, View<T> host) const {
    for (const auto& [held, values] : parts_) {
      const Range part = held.within(rows);
      if (!part.empty())
        read_borrowed(values, part.shifted(-held.begin), cols,
                      host.slice(part.shifted(-rows.begin)));
    }
  }

 private:
  std::vector<std::vector<double>> received_;
  std::vector<std::pair<Range, Borrowed>> parts_;
};

class BorrowedPanel : public Panel {
 public:
  explicit BorrowedPanel(OwnRows rows) : rows_(std::move(rows)) {}
  void read(Range rows, View<double> host) const override {
    rows_.read(rows, {0, observations}, host);
  }

 private:
  OwnRows rows_;
};

class BorrowedMatrix : public ArrayFile {
 public:
  explicit BorrowedMatrix(OwnRows own) : own_(std::move(own)) {}
  void read(Range r, Range c, View<float> host) const override { own_.read(r, c, host); }
  void read(Range r, Range c, View<double> host) const override { own_.read(r, c, host); }

 private:
  OwnRows own_;
};

/// The columns of the ranks that hold any rows, which must agree.
Index common_width(const Comm& comm, const Borrowed& values, const std::string& mismatch) {
  const Index width =
      std::llround(comm.max(values.rows > 0 ? static_cast<double>(values.cols) : 0));
  if (comm.any(values.rows > 0 && values.cols != width)) throw InputError(mismatch);
  return width;
}

Calendar calendar_of(const HostPanel& panel, DateOrder order, const std::string& place) {
  if (panel.dates.index() == 0) return read_calendar(std::get<0>(panel.dates), order, place);
  Calendar calendar{{}, !std::get<1>(panel.dates).empty()};
  for (const HostPanel::Time time : std::get<1>(panel.dates)) {
    const std::int64_t stamp = calendar.stamps.emplace_back(time.time_since_epoch().count());
    if (std::abs(static_cast<double>(stamp)) < 3e16) continue;  // 950 years from 1970
    throw InputError(
        fmt::format("{}: the date of observation {} is missing (NaT), or centuries away", place,
                    calendar.stamps.size()));
  }
  return calendar;
}

void check_compressed(const HostCsr& matrix) {
  const auto values = std::visit([](auto all) { return std::ssize(all); }, matrix.values);
  const auto& starts = matrix.starts;
  if (starts.empty() || starts[0] != 0 || !std::is_sorted(starts.begin(), starts.end()) ||
      starts.back() != values || std::ssize(matrix.columns) != values)
    throw InputError("the matrix: indptr does not rise from 0 to the length of indices and data");
}

Blocks blocks_of(const Comm& comm, const HostCsr& given, const std::string& place) {
  comm.agree([&] { check_compressed(given); });
  Sameness entries;
  if (comm.size() > 1) {
    std::visit(
        [&](auto all) {
          entries.add_values(given.starts).add_values(given.columns).add_values(all);
        },
        given.values);
  }
  return {comm, std::ssize(given.starts) - 1, given.names, entries, place};
}

using TakeEntry = std::function<void(Index, Index, double)>;

/// Gives `take` this rank's entries, and the others' that lie in its rows or, if asked, its
/// columns.
void share_entries(const Comm& comm, const Blocks& blocks, const HostCsr& given, bool with_columns,
                   const TakeEntry& take) {
  const auto for_entries = [&](const TakeEntry& visit) {
    for (Index i = 0; i + 1 < std::ssize(given.starts); ++i) {
      for (Index e = given.starts[i]; e < given.starts[i + 1]; ++e) {
        visit(blocks.mine().begin + i, given.columns[e],
              std::visit([e](auto all) -> double { return all[e]; }, given.values));
      }
    }
  };
  const auto received = deal_to_peers(comm, [&](int peer) {
    const Range theirs = blocks.whole ? Range{} : blocks.rows.of(peer);
    std::vector<double> triples;
    for_entries([&](Index i, Index j, double value) {
      if (theirs.contains(i) || (with_columns && theirs.contains(j)))
        triples.insert(triples.end(), {static_cast<double>(i), static_cast<double>(j), value});
    });
    return triples;
  });
  comm.agree([&] {
    for_entries(take);
    for (const std::vector<double>& triples : received) {
      for (std::size_t at = 0; at < triples.size(); at += 3)
        take(std::llround(triples[at]), std::llround(triples[at + 1]), triples[at + 2]);
    }
  });
}

}  // namespace

void check_borrowed(const Borrowed& values, const std::string& place) {
  const bool null = std::visit([](const auto* data) { return data == nullptr; }, values.data);
  if (values.rows < 0 || values.cols < 0 || (null && values.rows > 0 && values.cols > 0))
    throw InputError(fmt::format("{} is {} x {}, with no values", place, values.rows, values.cols));
}

Sameness sameness_of(const Comm& comm, const Borrowed& values) {
  Sameness sameness;
  std::vector<double> row(values.cols);
  for (Index i = 0; i < values.rows && comm.size() > 1; ++i) {
    read_borrowed(values, {i, i + 1}, {0, values.cols},
                  View<double>{row.data(), 1, values.cols, values.cols});
    sameness.add_values<double>(row);
  }
  return sameness;
}

std::unique_ptr<Panel> borrow_panel(const Comm& comm, const HostPanel& given,
                                    const ReadOptions& options, const std::string& place) {
  if (options.layout == Layout::long_form)
    throw InputError(phrase("<--layout long> is for text tables and Parquet"));
  if (!options.where.empty())
    throw InputError(phrase("<--where> is for text tables, Parquet and Feather"));
  const Borrowed values =
      options.layout == Layout::instruments_by_time ? given.values : transposed(given.values);
  Calendar calendar;
  comm.agree([&] {
    check_borrowed(given.values, place);
    calendar = calendar_of(given, options.date_order, place);
    if (calendar.stamps.empty() || std::ssize(calendar.stamps) == values.cols) return;
    throw InputError(phrase("{} has {} observations, but {} dates; see <--layout>", place,
                            values.cols, calendar.stamps.size()));
  });
  const Blocks blocks(comm, values.rows, given.names, sameness_of(comm, values), place);
  const std::string mismatch = place + " has other dates on some ranks; give each the same rows";
  const Index observations = common_width(comm, values, mismatch);
  if (observations > most_observations)
    throw InputError(fmt::format("{} has {} observations; the limit is {}", place, observations,
                                 most_observations));
  const bool speaks = comm.rank_of_max(values.rows > 0 ? 1 : 0) == comm.rank();
  const Calendar common{comm.join(speaks ? calendar.stamps : decltype(calendar.stamps)()),
                        comm.any(speaks && calendar.dated)};
  if (comm.any(values.rows > 0 && calendar.stamps != common.stamps)) throw InputError(mismatch);

  auto panel = std::make_unique<BorrowedPanel>(OwnRows(comm, blocks, values, observations));
  panel->instruments = blocks.rows.n;
  panel->observations = observations;
  panel->names = blocks.names;
  panel->calendar = common;
  panel->description = "in memory";
  return panel;
}

std::unique_ptr<ArrayFile> borrow_matrix(const Comm& comm, const HostMatrix& given) {
  auto matrix = borrow_dense_rows(comm, given, "the matrix");
  if (matrix->rows == matrix->cols) return matrix;
  throw InputError(fmt::format("{} is {} x {}, not square; for prices or returns, use `cluster`",
                               matrix->place, matrix->rows, matrix->cols));
}

std::unique_ptr<ArrayFile> borrow_dense_rows(const Comm& comm, const HostMatrix& given,
                                             const std::string& place) {
  const Borrowed& values = given.values;
  comm.agree([&] { check_borrowed(values, place); });
  const Index cols =
      common_width(comm, values, place + " has more columns on some ranks than on others");
  const Blocks blocks(comm, values.rows, given.names, sameness_of(comm, values), place);
  auto matrix = std::make_unique<BorrowedMatrix>(OwnRows(comm, blocks, values, cols));
  matrix->rows = blocks.rows.n;
  matrix->cols = cols;
  matrix->column_names = given.column_names;
  matrix->place = place;
  matrix->description = "dense rows in memory";
  matrix->names = blocks.names;
  return matrix;
}

// A rank needs its own rows and, to check their symmetry, its own columns.
SparseFile borrow_sparse(const Comm& comm, const HostCsr& given) {
  const std::string place = "the matrix";
  const Blocks blocks = blocks_of(comm, given, place);
  comm.agree([&] {
    if (blocks.rows.n == given.n) return;
    throw InputError(fmt::format("{} is {} x {}, not square", place, blocks.rows.n, given.n));
  });
  const double stored =
      comm.sum(blocks.whole && !comm.root() ? 0 : static_cast<double>(given.columns.size()));
  EntryCollector collector(comm, given.n, place);
  share_entries(comm, blocks, given, true,
                [&](Index i, Index j, double value) { collector.add(i, j, value, false); });
  SparseFile file;
  comm.agree([&] { file = collector.finish("CSR in memory", std::llround(stored)); });
  file.names = blocks.names;
  return file;
}

MatrixRows borrow_sparse_rows(const Comm& comm, const HostCsr& given, const std::string& place) {
  const Blocks blocks = blocks_of(comm, given, place);
  Sameness()
      .add(std::to_string(given.n))
      .require(comm, place + " has more columns on some ranks than on others");
  MatrixRows matrix{
      {blocks.rows, given.n, true}, blocks.names, given.column_names, place, "CSR in memory"};
  const Range mine = blocks.rows.mine();
  if (comm.any(mine.within(blocks.mine()).size() < mine.size())) {
    OwnEntries own(blocks.rows, given.n, place);
    share_entries(comm, blocks, given, false,
                  [&](Index i, Index j, double value) { own.add(i, j, value); });
    matrix.source = own.finish();
    return matrix;
  }
  const Index first = blocks.mine().begin;
  if (!mine.empty())
    matrix.source.stored =
        static_cast<double>(given.starts[mine.end - first] - given.starts[mine.begin - first]);
  matrix.source.read = [starts = given.starts, columns = given.columns, values = given.values,
                        first](Range rows) {
    return std::visit(
        [&](auto all) { return copy_of_lines(starts, columns, all, rows.shifted(-first)); },
        values);
  };
  return matrix;
}

}  // namespace symnmf
