// Each jump has three explanations, and each gives a density to the jump and the ten moves after
// it. Moves are log returns less the day's median, and an ordinary one follows Student's t with
// three degrees of freedom, at the instrument's recent scale.
//
//   split      the jump less a usual ratio is ordinary, and so are the next days
//   bad print  a move soon after takes the jump back, or it is beyond any real one
//   real       the jump is from a far tail, which wild days before it make likelier, and the next
//              days are wilder or, after a bid, calmer
//
// How often each happens is estimated from the file by EM, so an adjusted file has no splits.

#include "src/series/files/splits.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "src/core/random.hpp"

namespace symnmf {
namespace {

enum Cause { split, bad_print, real, causes };
using ByCause = std::array<double, causes>;

constexpr Index days_before = 20;
constexpr Index days_after = 10;
constexpr Index longest_bad_print = 5;
/// Real jumps for each instrument and day, before the file has been seen. It is about that of
/// large listed companies.
constexpr double usual_jump_rate = 2e-5;

struct Jump {
  Index instrument = 0;
  Index day = 0;
  double log_return = 0;
  double ratio = 1;   ///< of the likeliest split
  ByCause of_jump{};  ///< densities; that of a real one is for the far tail alone
  ByCause of_next_days{};
  double as_ordinary = 0;  ///< the density of the jump as an ordinary move
  double distress = 1;     ///< how many times the usual rate of real jumps its last days imply
  bool fits = false;       ///< its ratio, within the ordinary
  Index back = -1;         ///< the day that takes it back
  Index days_seen = 0;     ///< after it
};

double student(double x, double scale) {
  return 0.3676 / scale / std::pow(1 + x * x / (3 * scale * scale), 2);
}

/// Far out, half of student(): what lies beyond that is as frequent as the file shows.
double ordinary_tail(double x, double scale) {
  return student(x, scale) / 2 + 0.316 / scale / std::pow(1 + x * x / (7.2 * scale * scale), 3);
}

/// The density of a jump of either sign whose size past the least is exponential.
double exponential(double x, double mean) {
  return std::exp(-std::max(std::abs(x) + std::log(least_jump), 0.0) / mean) / (2 * mean);
}

/// How much rarer a real move of this size is than the least jump.
double rarity_of(double x) { return exponential(x, 0.25) / exponential(0, 0.25); }

/// New shares for one old, and about what share of splits has that ratio.
const std::vector<std::array<double, 2>>& usual_ratios() {
  static const auto all = [] {
    std::vector<std::array<double, 2>> ratios{
        {1.5, 0.15}, {2, 0.35},    {2.5, 0.01},  {3, 0.08},   {4, 0.05},   {5, 0.06},
        {6, 0.01},   {7, 0.01},    {8, 0.01},    {9, 0.002},  {10, 0.05},  {11, 0.002},
        {12, 0.002}, {15, 0.005},  {20, 0.01},   {25, 0.003}, {30, 0.003}, {40, 0.002},
        {50, 0.005}, {100, 0.005}, {1000, 0.001}};
    for (const double rare : {35, 60, 75, 80, 150, 200, 250, 300, 500})
      ratios.push_back({rare, 5e-4});
    for (const auto& [ratio, share] : std::vector(ratios)) {
      // A rise of a half is a bid far more often than it is two shares for three.
      ratios.push_back({1 / ratio, ratio < 2 ? 0.003 : std::min(share, 0.03)});
    }
    return ratios;
  }();
  return all;
}

/// Of the moves, under a mixture of {scale, weight}.
double density_of(std::span<const double> moves,
                  std::initializer_list<std::array<double, 2>> mixture) {
  double total = 0;
  for (auto [scale, density] : mixture) {
    for (const double move : moves) density *= student(move, scale);
    total += density;
  }
  return total;
}

/// The median over a sample of the instruments, which is the same for any rank count.
std::vector<double> median_returns(const Comm& comm, const Partition& rows, Index days,
                                   const LogReturns& returns_of) {
  std::vector<float> sample;
  comm.agree([&] {
    for (Index at = 0; at < std::min(rows.n, std::clamp<Index>((1 << 24) / days, 5, 64)); ++at) {
      const Index instrument = shuffled(at, rows.n, 0);
      if (rows.mine().contains(instrument))
        std::ranges::copy(returns_of(instrument), std::back_inserter(sample));
    }
  });
  sample = comm.join(sample);
  std::vector<double> medians(days);
  std::vector<float> values;
  for (Index t = 0; t < days; ++t) {
    values.clear();
    for (Index at = t; at < std::ssize(sample); at += days) {
      if (std::isfinite(sample[at])) values.push_back(sample[at]);
    }
    if (values.size() < 5) continue;
    const auto middle = values.begin() + std::ssize(values) / 2;
    std::ranges::nth_element(values, middle);
    medians[t] = *middle;
  }
  return medians;
}

void add_jumps(Index instrument, const std::vector<double>& returns,
               const std::vector<double>& market, std::vector<Jump>& jumps) {
  const double least = -std::log(least_jump);
  std::vector<Index> days;  // on which the price moved
  std::vector<double> moves;
  days.reserve(returns.size());
  moves.reserve(returns.size());
  for (Index t = 0; t < std::ssize(returns); ++t) {
    if (!std::isfinite(returns[t]) || returns[t] == 0) continue;
    days.push_back(t);
    moves.push_back(returns[t] - market[t]);
  }
  const Range all{0, std::ssize(moves)};
  if (all.size() < 10) return;
  std::vector<double> sizes;
  for (Index at = 0; at < all.size(); at += 1 + all.size() / 512)
    sizes.push_back(std::abs(moves[at]));
  std::ranges::nth_element(sizes, sizes.begin() + std::ssize(sizes) / 2);
  const double typical = std::max(sizes[sizes.size() / 2] / 0.765, 1e-3);

  for (Index at = 0; at < all.size(); ++at) {
    const Index day = days[at];
    const double x = moves[at];
    if (std::abs(returns[day]) < least || std::abs(x) < 4 * typical) continue;
    // The whole history counts for five days, and a wild day of the market adds its own part.
    const Range before = Range{at - days_before, at}.within(all);
    double recent = 5 * typical;
    for (Index b = before.begin; b < before.end; ++b)
      recent += std::min(std::abs(moves[b]), 12 * typical) / 1.1;
    recent /= static_cast<double>(5 + before.size());
    const double today = std::hypot(recent, market[day] / 3);

    Jump jump{instrument, day, returns[day]};
    double best = 0;
    for (const auto& [ratio, share] : usual_ratios()) {
      const double density = share * student(x + std::log(ratio), today);
      jump.of_jump[split] += density;
      if (density > best) jump.ratio = ratio;
      best = std::max(best, density);
    }
    jump.fits = std::abs(x + std::log(jump.ratio)) < 3 * today;
    double lately = 0;
    for (Index b = std::max<Index>(at - 5, 0); b < at; ++b)
      lately += std::min(std::abs(moves[b]), 20 * typical) / 5.5;
    jump.distress = std::max(1.0, std::pow(lately / (2 * typical), 2));
    jump.of_jump[real] = exponential(x, std::max(0.15, 3 * lately)) + 1e-5 * exponential(x, 3);
    jump.as_ordinary = ordinary_tail(x, today) * rarity_of(x);

    const auto next = std::span(moves).subspan(at + 1, std::min(days_after, all.end - at - 1));
    jump.days_seen = std::ssize(next);
    const auto ordinary = [&](std::span<const double> some) {
      return density_of(some, {{recent / 2, 0.1}, {recent, 0.8}, {2 * recent, 0.1}});
    };
    jump.of_next_days[split] = ordinary(next);
    jump.of_next_days[real] = density_of(
        next, {{recent, 0.2}, {2 * recent, 0.35}, {4 * recent, 0.2}, {std::abs(x) / 5, 0.2}});
    // After a bid, the price no longer follows the market.
    std::vector<double> own(next.size());
    for (Index b = 0; b < std::ssize(own); ++b) own[b] = returns[days[at + 1 + b]];
    if (x > 0) jump.of_next_days[real] += density_of(own, {{recent / 4, 0.2}});
    jump.of_jump[bad_print] = exponential(x, 1.5);
    if (x > std::log(3) || x < -std::log(20))
      jump.of_next_days[bad_print] = (next.empty() ? 1 : 0.05) * ordinary(next);
    for (Index b = 0; b < std::min(longest_bad_print, std::ssize(next)) && jump.back < 0; ++b) {
      if (std::abs(x + next[b]) >= std::abs(x) / 3) continue;
      jump.back = days[at + 1 + b];
      std::vector<double> rest(next.begin(), next.end());
      rest.erase(rest.begin() + b);
      jump.of_next_days[bad_print] +=
          (jump.back == day + 1 ? 1 : 0.03) * student(x + next[b], 1.4 * today) * ordinary(rest);
    }
    jumps.push_back(jump);
  }
}

/// Jumps of one day that would be the same split.
struct Event {
  double count = 0;
  double calm = 0;  ///< the log odds against their being real, by their next days
};

double calm_of(const Jump& jump) {
  return std::log(std::max(jump.of_next_days[split], jump.of_next_days[bad_print]) /
                  jump.of_next_days[real]);
}

/// The probability of each cause, for each jump.
std::vector<ByCause> weigh_causes(const std::vector<Jump>& jumps, Index instruments, Index days) {
  std::map<std::pair<Index, double>, Event> events;
  for (const Jump& jump : jumps) {
    Event& event = events[{jump.day, jump.ratio}];
    event = {event.count + 1, event.calm + calm_of(jump)};
  }
  const double returns = static_cast<double>(instruments) * static_cast<double>(days);
  const ByCause prior_counts{0.2, 0.5, usual_jump_rate * returns};
  std::vector<ByCause> chances(jumps.size());
  std::vector<ByCause> counted(jumps.size());  // toward the rates
  ByCause totals{};
  for (int round = 0; round < 12; ++round) {
    for (std::size_t j = 0; j < jumps.size(); ++j) {
      const Jump& jump = jumps[j];
      ByCause odds{};
      for (const Cause cause : {split, bad_print, real}) {
        totals[cause] -= counted[j][cause];
        odds[cause] = (prior_counts[cause] + totals[cause]) / returns * jump.of_jump[cause];
      }
      const double in_far_tail = odds[real];
      odds[real] *= jump.distress;
      odds[real] += jump.as_ordinary;
      // Three or more together are one event, and one crash in five is followed by calm days.
      const Event& event = events[{jump.day, jump.ratio}];
      const double shared = event.count < 3 ? 0
                                            : (event.count - 1) / static_cast<double>(instruments) *
                                                  rarity_of(jump.log_return);
      odds[real] += shared * std::exp(std::clamp(calm_of(jump) - event.calm, std::log(0.2), 30.0));
      const double tail_share = in_far_tail / odds[real];
      for (const Cause cause : {split, bad_print, real}) odds[cause] *= jump.of_next_days[cause];
      if (jump.back >= 0) odds[real] += shared / 10 * jump.of_next_days[bad_print];  // a rebound
      // The move that takes a bad print back is no jump of its own.
      const bool follows =
          j > 0 && jumps[j - 1].instrument == jump.instrument && jumps[j - 1].back == jump.day;
      const double own = follows ? 1 - chances[j - 1][bad_print] : 1;
      for (const Cause cause : {split, bad_print, real}) {
        chances[j][cause] =
            own * odds[cause] / (odds[split] + odds[bad_print] + odds[real] + 1e-300);
        totals[cause] += counted[j][cause] = chances[j][cause] * (cause == real ? tail_share : 1);
      }
    }
  }
  return chances;
}

}  // namespace

std::vector<Artefact> judge_jumps(const Comm& comm, const Partition& rows, Index days,
                                  const std::vector<Index>& jumping, const LogReturns& returns_of) {
  if (!comm.any(!jumping.empty())) return {};
  const std::vector<double> market = median_returns(comm, rows, days, returns_of);
  std::vector<Jump> jumps;
  comm.agree([&] {
    for (const Index instrument : jumping)
      add_jumps(instrument, returns_of(instrument), market, jumps);
  });
  jumps = comm.join(jumps);
  const std::vector<ByCause> chances = weigh_causes(jumps, rows.n, days);
  std::vector<Artefact> found;
  for (std::size_t j = 0; j < jumps.size(); ++j) {
    // To erase today's crash is worse than to leave today's split until the next days are known.
    const double least = 0.9 - 0.4 * static_cast<double>(jumps[j].days_seen) / days_after;
    if (chances[j][split] + chances[j][bad_print] <= least) continue;
    found.push_back({.instrument = jumps[j].instrument,
                     .day = jumps[j].day,
                     .log_return = jumps[j].log_return,
                     .split = chances[j][split] > chances[j][bad_print] ? jumps[j].ratio : 0,
                     .fits = jumps[j].fits,
                     .back = jumps[j].back});
  }
  return found;
}

}  // namespace symnmf
