#include "src/monitor/restatements.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <unordered_map>

namespace symnmf {
namespace {

// Distances between digests, over the size of the stored one. Unrelated returns give about 1.4, and
// two stocks of one industry over 0.5.
constexpr double beyond_rounding = 1e-4;
constexpr double same_instrument = 0.15;
constexpr double much_the_same = 0.4;

std::span<const float> digest_of(const Digests& digests, Index row) {
  const std::size_t length = digests.values.size() / digests.names.size();
  return std::span(digests.values).subspan(row * length, length);
}

bool has_returns(std::span<const float> digest) {
  return std::any_of(digest.begin(), digest.end(), [](float value) { return value != 0; });
}

bool within(double share, std::span<const float> now, std::span<const float> stored) {
  double apart = 0;
  double size = 0;
  for (std::size_t j = 0; j < now.size(); ++j) {
    apart += std::pow(now[j] - stored[j], 2);
    size += std::pow(stored[j], 2);
  }
  return apart <= share * share * size;
}

}  // namespace

std::vector<Index> match_rows(const std::vector<std::string>& names,
                              std::vector<std::string> stored,
                              const std::vector<Renaming>& renamings, Index window) {
  std::unordered_map<std::string, Index> row_of;
  for (Index row = 0; row < std::ssize(stored); ++row) row_of.emplace(std::move(stored[row]), row);
  for (const Renaming& renaming : renamings) {
    if (window >= renaming.since) continue;
    if (const auto former = row_of.extract(renaming.former))
      row_of[renaming.name] = former.mapped();
  }
  std::vector<Index> rows;
  for (const std::string& name : names) {
    const auto found = row_of.find(name);
    rows.push_back(found == row_of.end() ? -1 : found->second);
  }
  return rows;
}

std::vector<Renaming> find_renamings(const Digests& now, const Digests& stored,
                                     const std::vector<Index>& rows, Index since) {
  std::vector<bool> kept(stored.names.size());
  std::vector<Index> fresh;
  for (Index i = 0; i < std::ssize(rows); ++i) {
    if (rows[i] < 0) fresh.push_back(i);
    if (rows[i] >= 0) kept[rows[i]] = true;
  }
  std::vector<Renaming> renamings;
  for (Index row = 0; row < std::ssize(kept); ++row) {
    if (kept[row] || !has_returns(digest_of(stored, row))) continue;
    const auto heir = std::find_if(fresh.begin(), fresh.end(), [&](Index i) {
      return within(same_instrument, digest_of(now, i), digest_of(stored, row));
    });
    if (heir == fresh.end()) continue;
    renamings.push_back({stored.names[row], now.names[*heir], since});
    fresh.erase(heir);
  }
  return renamings;
}

bool related(const Digests& now, const Digests& stored, const std::vector<Index>& rows) {
  Index live_then = 0;
  Index live_now = 0;
  Index alike = 0;
  for (Index row = 0; row < std::ssize(stored.names); ++row)
    live_then += has_returns(digest_of(stored, row)) ? 1 : 0;
  for (Index i = 0; i < std::ssize(rows); ++i) {
    if (!has_returns(digest_of(now, i))) continue;
    ++live_now;
    if (rows[i] >= 0 && within(much_the_same, digest_of(now, i), digest_of(stored, rows[i])))
      ++alike;
  }
  return 2 * alike >= std::min(live_then, std::max<Index>(live_now, 1));
}

void mark_restated(const Digests& now, const Digests& stored, const std::vector<Index>& rows,
                   std::vector<bool>& restated) {
  for (Index i = 0; i < std::ssize(rows); ++i) {
    if (rows[i] >= 0 && !within(beyond_rounding, digest_of(now, i), digest_of(stored, rows[i])))
      restated[i] = true;
  }
}

}  // namespace symnmf
