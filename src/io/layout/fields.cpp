#include "src/io/layout/fields.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "src/io/table/cells.hpp"

namespace symnmf {
namespace {

/// The median relative distance of a[t + lag] from b[t], or NaN with under so many positive pairs.
double typical_distance(const FirstValues& a, const FirstValues& b, std::size_t lag,
                        std::size_t fewest) {
  std::vector<double> distances;
  for (std::size_t t = 0; t + lag < a.size() && t < b.size(); ++t) {
    if (a[t + lag] > 0 && b[t] > 0 && std::isfinite(a[t + lag] + b[t]))
      distances.push_back(2 * std::abs(a[t + lag] - b[t]) / (a[t + lag] + b[t]));
  }
  if (distances.size() < fewest) return NAN;
  std::sort(distances.begin(), distances.end());
  return distances[distances.size() / 2];
}

}  // namespace

bool looks_like_prices(const FirstValues& values) {
  return typical_distance(values, values, 1, 8) < 0.05;
}

bool looks_like_volumes(const FirstValues& values) {
  return std::none_of(values.begin(), values.end(),
                      [](double x) { return x < 0 || x > std::floor(x); }) &&
         std::any_of(values.begin(), values.end(), [](double x) { return x >= 100; }) &&
         typical_distance(values, values, 1, 8) > 0.12;
}

bool looks_like_unix_times(const FirstValues& values) {
  Index rises = 0;
  Index falls = 0;
  for (std::size_t t = 1; t < values.size(); ++t) {
    rises += values[t] > values[t - 1] ? 1 : 0;
    falls += values[t] < values[t - 1] ? 1 : 0;
  }
  return std::max(rises, falls) > 2 + 4 * std::min(rises, falls) &&
         std::ranges::all_of(
             values, [](double x) { return std::isnan(x) || (x >= 1e8 && x == std::floor(x)); });
}

bool quote_one_instrument(const FirstValues& a, const FirstValues& b) {
  const double step = typical_distance(a, a, 1, 30);
  return step > 0 && step < 0.05 && typical_distance(a, b, 0, 30) < 2 * step;
}

std::optional<std::vector<SplitHeading>> split_as_grid(const std::vector<std::string>& headings) {
  for (const bool field_last : {true, false}) {
    std::vector<SplitHeading> parts;
    std::set<std::string> names;
    std::set<std::string> fields;
    for (const std::string& heading : headings) {
      const std::string text = heading.substr(0, heading.find_last_not_of(")]") + 1);
      constexpr const char* marks = "([_.:- ";
      const std::size_t cut = field_last ? text.find_last_of(marks) : text.find_first_of(marks);
      if (cut == std::string::npos) return {};
      SplitHeading part{std::string(trimmed(text.substr(0, cut))), text.substr(cut + 1)};
      if (!field_last) std::swap(part.name, part.field);
      names.insert(part.name);
      fields.insert(parts.emplace_back(std::move(part)).field);
    }
    if (fields.size() > 1 && fields.size() <= 12 && names.size() > 1 &&
        names.size() * fields.size() == headings.size() &&
        (names.size() >= fields.size() || !field_last))
      return parts;
  }
  return {};
}

}  // namespace symnmf
