#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "src/core/phrase.hpp"
#include "src/io/lists/lists.hpp"
#include "src/io/schema/headings.hpp"
#include "src/series/files/reading.hpp"

namespace symnmf {
namespace {

/// By slot and on every rank, with zero for a gap.
std::vector<double> sum_of(const Comm& comm, DatedValues& file, Range instruments) {
  std::vector<double> sums(file.times());
  const auto add = [&](Index, std::span<const double> values) {
    for (std::size_t t = 0; t < sums.size(); ++t) sums[t] += std::isnan(values[t]) ? 0 : values[t];
  };
  const Range own = instruments.within(comm.partition(file.instruments()).mine());
  comm.agree([&] { file.for_rows(own, add); });
  return comm.sum(sums);
}

/// Two such tickers that never disagree would halve one instrument's history.
void check_lookalikes(const Comm& comm, DatedValues& file, const Names& names,
                      const std::string& source) {
  const auto pairs = find_lookalikes(comm, names);
  for (const Lookalikes& pair : pairs) {
    const auto [first, second] = pair.instruments;
    const std::vector<double> a = sum_of(comm, file, {first, first + 1});
    const std::vector<double> b = sum_of(comm, file, {second, second + 1});
    const auto held = [](double x) { return x != 0; };
    if (std::ranges::any_of(a, held) && std::ranges::any_of(b, held) &&
        std::ranges::equal(a, b, [](double x, double y) { return x == y || x == 0 || y == 0; }))
      throw InputError(
          fmt::format("{}: {} differ on no date that both have, so they seem to be one instrument "
                      "typed in two ways; write it one way, or rename one",
                      source, pair.named));
  }
  warn_of_lookalikes(pairs);
}

void refuse_total(const Comm& comm, DatedValues& file, const Names& names,
                  const std::string& source) {
  const Index n = file.instruments();
  for (const Index at : {Index{0}, n - 1}) {
    const std::string name = names.of(comm, {at})[0];
    if (n < 3 || !names_a_total(name)) continue;
    const std::vector<double> own = sum_of(comm, file, {at, at + 1});
    const std::vector<double> all = sum_of(comm, file, {0, n});
    double distance = 0;
    double size = 0;
    for (std::size_t t = 0; t < own.size(); ++t) {
      distance += std::abs(all[t] - 2 * own[t]);
      size += std::abs(own[t]);
    }
    if (distance < 0.02 * size)
      throw InputError(fmt::format("{}: '{}' is the sum of the rest, and no instrument; remove it",
                                   source, name));
  }
}

}  // namespace

void refuse_false_instruments(Reading& file) {
  check_lookalikes(file.comm, file.values, file.series.names, file.source);
  refuse_total(file.comm, file.values, file.series.names, file.source);
  if (!file.rule.from_prices || file.options.values == Values::prices ||
      file.rule.type == ReturnType::difference)
    return;
  const Names::Listed volumes =
      file.series.names.list(file.comm, file.survey.like_volumes, most_named_changes);
  if (volumes.count == 0) return;
  throw InputError(phrase(
      "{}: {} cannot be prices, since they are whole numbers that leap about as volumes do. Remove "
      "them, or name the field to read with <--value-column>; <--values prices> keeps them",
      file.source, volumes.text));
}

}  // namespace symnmf
