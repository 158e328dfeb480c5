#include "src/io/arrays/masks.hpp"

#include <fmt/core.h>

#include <cmath>

#include "src/core/call_scope.hpp"
#include "src/core/random.hpp"
#include "src/io/lists/lists.hpp"

namespace symnmf {
namespace {

/// Calls visit(column, value, whether it is listed) for what row i stores, and for the listed
/// places that it does not store, which have the value `absent`.
template <class Visit>
void for_merged(const HostRows& rows, const HostRows& listed, Index i, float absent,
                const Visit& visit) {
  std::vector<int> places;
  listed.for_row(i, [&](int j, float flag) {
    if (flag != 0) places.push_back(j);
  });
  auto next = places.begin();
  rows.for_row(i, [&](int j, float value) {
    for (; next != places.end() && *next < j; ++next) visit(*next, absent, true);
    const bool found = next != places.end() && *next == j;
    next += found ? 1 : 0;
    visit(j, value, found);
  });
  for (; next != places.end(); ++next) visit(*next, absent, true);
}

/// `fill(i, out)` adds the entries of row i.
template <class Fill>
HostRows rebuilt(Index count, bool sparse, const Fill& fill) {
  HostRows out{0, {}, {0}};
  for (Index i = 0; i < count; ++i, out.end_row()) fill(i, out);
  return sparse ? out : HostRows{count, std::move(out.values)};
}

}  // namespace

RowSource without_zeros(RowSource source) {
  source.zeros_missing = true;
  source.read = [read = std::move(source.read)](Range some) {
    HostRows rows = read(some);
    for (float& value : rows.values) value = value == 0 ? NAN : value;
    return rows;
  };
  return source;
}

RowSource without_listed(RowSource source, const RowSource& listed) {
  if (source.sparse && listed.sparse) source.stored += listed.stored;
  source.read = [read = std::move(source.read), list = listed.read,
                 sparse = source.sparse](Range some) {
    const HostRows rows = read(some);
    const HostRows places = list(some);
    return rebuilt(rows.count, sparse, [&](Index i, HostRows& out) {
      for_merged(rows, places, i, NAN,
                 [&](int j, float value, bool hidden) { out.add(j, hidden ? NAN : value); });
    });
  };
  return source;
}

RowSource only_listed(RowSource source, const RowSource& listed) {
  const float absent = source.zeros_missing ? NAN : 0;
  const auto read = [=, read = std::move(source.read), list = listed.read](Range some) {
    const HostRows rows = read(some);
    const HostRows places = list(some);
    return rebuilt(rows.count, true, [&](Index i, HostRows& out) {
      for_merged(rows, places, i, absent, [&](int j, float value, bool kept) {
        if (kept && !std::isnan(value)) out.add(j, value);
      });
    });
  };
  return {source.rows, source.cols, true, true, listed.stored, read};
}

// Where zeros are missing, each stored entry gets a draw. Otherwise the gaps between places do.
RowSource speckle(const RowSource& source, double share, std::uint64_t seed) {
  const Random random{seed, Stream::speckle};
  const auto read = [=](Range some) {
    const HostRows rows = source.zeros_missing ? source.read(some) : HostRows();
    return rebuilt(some.size(), true, [&](Index i, HostRows& out) {
      const auto draw = [&](Index at) { return random(some.begin + i, at).uniform(0); };
      if (source.zeros_missing) {
        return rows.for_row(i, [&](int j, float value) {
          if (!std::isnan(value) && draw(j) < share) out.add(j, 1);
        });
      }
      for (Index j = -1;
           (j += 1 + static_cast<Index>(std::log(draw(j + 1)) / std::log1p(-share))) < source.cols;)
        out.add(static_cast<int>(j), 1);
    });
  };
  const double places =
      source.zeros_missing ? source.stored : static_cast<double>(source.rows.local() * source.cols);
  return {source.rows, source.cols, true, false, share * places, read};
}

RowSource listed_pairs(const std::string& path, const MatrixRows& matrix) {
  OwnEntries own(matrix.source.rows, matrix.source.cols, path);
  for_pairs(InputFile(path), numbers_by_name(matrix.names, matrix.source.rows.n),
            numbers_by_name(matrix.column_names, matrix.source.cols),
            [&](int i, int j) { own.add(i, j, 1); });
  RowSource listed = own.finish();
  listed.read = [read = std::move(listed.read)](Range some) { return tidied(read(some)); };
  return listed;
}

void for_stored(const RowSource& source, const std::function<void(Index, int, float)>& visit) {
  const Range mine = source.rows.mine();
  const double a_row = source.stored / static_cast<double>(std::max<Index>(mine.size(), 1));
  for_pieces(mine, 1 + static_cast<Index>(1e6 / (1 + a_row)), [&](Range some) {
    heed_stop();
    const HostRows rows = source.read(some);
    for (Index i = 0; i < rows.count; ++i) {
      rows.for_row(i, [&](int j, float value) {
        if (!std::isnan(value)) visit(some.begin - mine.begin + i, j, value);
      });
    }
  });
}

RowSource changed(RowSource source, std::function<float(Index, int, float)> change) {
  source.read = [read = std::move(source.read), change = std::move(change),
                 first = source.rows.mine().begin](Range some) {
    HostRows rows = read(some);
    auto next = rows.values.begin();
    for (Index i = 0; i < rows.count; ++i)
      rows.for_row(i,
                   [&](int j, float value) { *next++ = change(some.begin - first + i, j, value); });
    return rows;
  };
  return source;
}

RowSource as_dense(RowSource source) {
  if (!source.sparse) return source;
  const float absent = source.zeros_missing ? NAN : 0;
  const auto read = [absent, read = std::move(source.read), cols = source.cols](Range some) {
    const HostRows rows = read(some);
    HostRows dense{rows.count, std::vector<float>(rows.count * cols, absent)};
    for (Index i = 0; i < rows.count; ++i)
      rows.for_row(i, [&](int j, float value) { dense.values[i * cols + j] = value; });
    return dense;
  };
  return {source.rows,
          source.cols,
          false,
          source.zeros_missing,
          static_cast<double>(source.rows.local() * source.cols),
          read};
}

RowSource only_rows(RowSource source, std::vector<bool> kept) {
  source.read = [read = std::move(source.read), kept = std::move(kept), sparse = source.sparse,
                 first = source.rows.mine().begin](Range some) {
    std::vector<Index> chosen;
    for (Index i = 0; i < some.size(); ++i) {
      if (kept[some.begin + i - first]) chosen.push_back(i);
    }
    const HostRows rows = chosen.empty() ? HostRows() : read(some);
    return rebuilt(std::ssize(chosen), sparse, [&](Index at, HostRows& out) {
      rows.for_row(chosen[at], [&](int j, float value) { out.add(j, value); });
    });
  };
  return source;
}

}  // namespace symnmf
