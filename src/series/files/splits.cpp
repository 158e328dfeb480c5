// Classifies large price jumps with a mixture model. A "move" is a log return minus that day's
// median. Each jump has three possible causes, and each cause gives a likelihood to the jump and to
// the moves after it:
//
//   split      after a usual ratio is taken out, the jump and the next days are ordinary
//   bad print  a move soon afterwards reverses the jump, or the jump is far too large
//   real       the jump is from a far tail, which wild days before it make likelier, and the next
//              days are wilder or, after a takeover offer, calmer
//
// The frequency of each cause is estimated by expectation-maximisation. Prices are changed only if
// the whole file also has more jumps at usual ratios, or more exact reversals, than a smooth tail
// would give.

#include "src/series/files/splits.hpp"

#include <algorithm>
#include <boost/math/distributions/exponential.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <map>

#include "src/core/random.hpp"
#include "src/series/files/split_model.hpp"

namespace symnmf {
namespace {

namespace tuned = split_model;
using InFp64 = boost::math::policies::policy<boost::math::policies::promote_double<false>>;

enum Cause { split, bad_print, real, causes };
using ByCause = std::array<double, causes>;

struct Jump {
  Suspect suspect;    ///< with the ratio of the likeliest split
  ByCause of_jump{};  ///< the jump's density under each cause
  ByCause of_next_days{};
  double as_ordinary = 0;  ///< the density of the jump as an ordinary move
  double distress = 1;     ///< the rate of real jumps that the last days imply, over the usual rate
  /// The likelihood ratio of an exact split ratio, or an exact reversal, against a blurred one.
  double sharpness = 1;
  bool beyond_real = false;
  bool startles =
      false;  ///< the jump is so extreme for this instrument that less evidence makes it doubtful
  Index days_seen = 0;  ///< the days that follow the jump
};

double student(double x, double scale, double freedom = tuned::degrees_of_freedom) {
  return pdf(boost::math::students_t_distribution<double, InFp64>(freedom), x / scale) / scale;
}

/// The density of a jump of either sign, if its excess over the smallest jump is exponential.
double exponential(double x, double mean) {
  return pdf(boost::math::exponential_distribution<double, InFp64>(1 / mean),
             std::max(std::abs(x) + std::log(least_jump), 0.0)) /
         2;
}

/// Returns how much rarer a real move of this size is than the smallest jump.
double rarity_of(double x) {
  return exponential(x, tuned::mean_of_ordinary) / exponential(0, tuned::mean_of_ordinary);
}

/// Returns the density of a split plus an ordinary move of this scale, and the likeliest ratio.
std::pair<double, double> density_of_split(double x, double scale) {
  double total = 0;
  std::pair<double, double> best{-1, 1};
  for (auto [ratio, share] : tuned::ratios) {
    if (x > 0) share = ratio < 2 ? tuned::two_for_three : std::min(share, tuned::most_of_a_reverse);
    const double density = share * student(std::abs(x) - std::log(ratio), scale);
    total += density;
    best = std::max(best, {density, x > 0 ? 1 / ratio : ratio});
  }
  return {total, best.second};
}

double density_of(std::span<const double> moves, double scale,
                  std::span<const std::array<double, 2>> mixture) {
  double total = 0;
  for (auto [multiple, density] : mixture) {
    for (const double move : moves) density *= student(move, multiple * scale);
    total += density;
  }
  return total;
}

/// Returns each day's median move over a sample of instruments that does not depend on the rank
/// count. If most prices change their unit, that is not counted as a market move.
std::vector<double> median_returns(const Comm& comm, const Partition& rows, Index days,
                                   const LogReturns& returns_of) {
  constexpr Index fewest_sampled = 5;
  constexpr Index most_sampled = 64;
  std::vector<float> sample;
  comm.agree([&] {
    for (Index at = 0;
         at < std::min(rows.n, std::clamp((1 << 24) / days, fewest_sampled, most_sampled)); ++at) {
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
      if (std::abs(sample[at]) < std::log(tuned::beyond_for_calm)) values.push_back(sample[at]);
    }
    if (std::ssize(values) < fewest_sampled) continue;
    const auto middle = values.begin() + std::ssize(values) / 2;
    std::ranges::nth_element(values, middle);
    medians[t] = *middle;
  }
  return medians;
}

/// One instrument's moves, on the days on which its price moved.
class Moves {
 public:
  Moves(std::vector<double> returns, const std::vector<double>& market)
      : returns_(std::move(returns)), market_(market) {
    constexpr Index most_for_the_median = 512;
    for (Index t = 0; t < std::ssize(returns_); ++t) {
      if (!std::isfinite(returns_[t]) || returns_[t] == 0) continue;
      days_.push_back(t);
      moves_.push_back(returns_[t] - market[t]);
    }
    std::vector<double> sizes;
    for (Index at = 0; at < count(); at += 1 + count() / most_for_the_median)
      sizes.push_back(std::abs(moves_[at]));
    if (count() < tuned::fewest_moves) return;
    std::ranges::nth_element(sizes, sizes.begin() + std::ssize(sizes) / 2);
    typical_ = std::max(sizes[sizes.size() / 2] / tuned::median_size, tuned::least_scale);
  }

  void add_jumps(Index instrument, std::vector<Jump>& jumps) const {
    for (Index at = 0; at < count(); ++at) {
      if (std::abs(returns_[days_[at]]) >= -std::log(least_jump) &&
          std::abs(moves_[at]) >= tuned::least_scales * typical_)
        jumps.push_back(jump_at(instrument, at));
    }
  }

 private:
  Index count() const { return std::ssize(moves_); }
  bool is_beyond_real(double x, bool rebounds = false) const {
    const double least =
        rebounds ? std::log(tuned::beyond_with_rebound)
                 : std::clamp(tuned::beyond_in_scales * typical_, std::log(tuned::beyond_for_calm),
                              std::log(tuned::beyond_for_any));
    return std::abs(x) >= std::max(least, tuned::startling_scales * typical_);
  }

  /// Returns the sum of the scales that the given number of preceding moves imply.
  double scales_before(Index at, Index days) const {
    double sum = 0;
    for (Index b = std::max<Index>(at - days, 0); b < at; ++b)
      sum +=
          is_beyond_real(moves_[b])
              ? typical_
              : std::min(std::abs(moves_[b]), tuned::largest_counted * typical_) / tuned::mean_size;
    return sum;
  }

  Jump jump_at(Index instrument, Index at) const {
    const double x = moves_[at];
    const double recent =
        (tuned::days_of_history * typical_ + scales_before(at, tuned::days_before)) /
        (tuned::days_of_history + static_cast<double>(std::min<Index>(at, tuned::days_before)));
    const double today = std::hypot(recent, tuned::share_of_market * market_[days_[at]]);
    const double lately = scales_before(at, tuned::days_of_distress) / tuned::days_of_distress;
    Jump jump{.suspect = {{instrument, days_[at], returns_[days_[at]]}},
              .distress = std::max(1.0, std::pow(lately / (tuned::distress_from * typical_), 2)),
              .beyond_real = is_beyond_real(x),
              .startles = std::abs(x) >= tuned::startling_scales * typical_,
              .days_seen = std::min<Index>(tuned::days_after, count() - at - 1)};
    std::tie(jump.of_jump[split], jump.suspect.split) = density_of_split(x, today);
    const bool tells = std::abs(x) >= tuned::scales_to_tell * std::max(today, typical_);
    if (tells)
      jump.sharpness =
          jump.of_jump[split] / density_of_split(x, std::hypot(today, tuned::blur_of_ratios)).first;
    jump.of_jump[bad_print] = exponential(x, tuned::mean_of_bad_print);
    jump.of_jump[real] =
        exponential(x, std::max(tuned::mean_of_real, tuned::mean_in_distress * lately)) +
        tuned::freak[1] * exponential(x, tuned::freak[0]);
    jump.as_ordinary = (student(x, today) / 2 +
                        student(x, tuned::thinner_tail[1] * today, tuned::thinner_tail[0])) *
                       rarity_of(x);

    // Further changes of unit are left out of the next days' volatility.
    std::vector<double> next;
    std::vector<double> with_market;
    Index rebound = -1;
    for (Index b = at + 1; b <= at + jump.days_seen; ++b) {
      const bool is_rebound = rebound < 0 && b <= at + tuned::longest_bad_print &&
                              std::abs(x + moves_[b]) < tuned::most_left * std::abs(x);
      if (is_rebound) {
        rebound = std::ssize(next);
        jump.suspect.back = days_[b];
        jump.suspect.back_return = returns_[days_[b]];
      }
      if (!is_rebound && is_beyond_real(moves_[b])) continue;
      next.push_back(moves_[b]);
      with_market.push_back(returns_[days_[b]]);
    }
    jump.of_next_days[split] = density_of(next, recent, tuned::as_usual);
    jump.of_next_days[real] =
        density_of(next, recent, tuned::after_a_crash) +
        density_of(next, std::abs(x), {&tuned::aftershocks, 1}) +
        (x > 0 ? density_of(with_market, recent, {&tuned::after_a_bid, 1}) : 0);
    if (x > std::log(tuned::least_unanswered_rise) || x < -std::log(tuned::beyond_for_any))
      jump.of_next_days[bad_print] =
          (next.empty() ? 1 : tuned::unanswered_share) * jump.of_next_days[split];
    if (rebound < 0) return jump;
    jump.beyond_real = is_beyond_real(x, true);
    const double left = x + next[rebound];
    const double sharp = student(left, std::numbers::sqrt2 * today);
    next.erase(next.begin() + rebound);
    jump.of_next_days[bad_print] += (rebound == 0 ? 1 : tuned::lasting_share) * sharp *
                                    density_of(next, recent, tuned::as_usual);
    if (tells)
      jump.sharpness = sharp / student(left, std::hypot(std::numbers::sqrt2 * today,
                                                        tuned::blur_of_rebound * x));
    return jump;
  }

  std::vector<double> returns_;
  const std::vector<double>& market_;
  std::vector<Index> days_;
  std::vector<double> moves_;
  double typical_ = INFINITY;  ///< the long-run scale
};

/// Jumps of several instruments on one day, with the same split ratio.
struct Event {
  double count = 0;
  double calm = 0;  ///< the log odds, from the following days, that they are not real
};
using Events = std::map<std::pair<Index, double>, Event>;

double calm_of(const Jump& jump) {
  return std::log(std::max(jump.of_next_days[split], jump.of_next_days[bad_print]) /
                  jump.of_next_days[real]);
}

/// Whether this jump is the rebound of the one before it.
bool takes_back(const std::vector<Jump>& jumps, std::size_t j) {
  return j > 0 && jumps[j - 1].suspect.instrument == jumps[j].suspect.instrument &&
         jumps[j - 1].suspect.back == jumps[j].suspect.day;
}

/// The probability of each cause, for each jump.
std::vector<ByCause> weigh_causes(const std::vector<Jump>& jumps, const Events& events,
                                  Index instruments, Index days) {
  constexpr double largest_log_odds = 30;
  const double returns = static_cast<double>(instruments) * static_cast<double>(days);
  const ByCause prior_counts{tuned::prior_splits, tuned::prior_bad_prints,
                             tuned::usual_jump_rate * returns};
  std::vector<ByCause> chances(jumps.size());
  std::vector<ByCause> counted(jumps.size());  // each jump's contribution to the frequencies
  ByCause totals{};
  for (int round = 0; round < tuned::rounds; ++round) {
    for (std::size_t j = 0; j < jumps.size(); ++j) {
      const Jump& jump = jumps[j];
      const Suspect& move = jump.suspect;
      ByCause odds{};
      for (const Cause cause : {split, bad_print, real}) {
        totals[cause] -= counted[j][cause];
        odds[cause] = (prior_counts[cause] + totals[cause]) / returns * jump.of_jump[cause];
      }
      const double in_far_tail = odds[real];
      const Event& event = events.at({move.day, move.split});
      const double shared =
          event.count < tuned::fewest_in_an_event
              ? 0
              : (event.count - 1) / static_cast<double>(instruments) * rarity_of(move.log_return);
      odds[real] =
          odds[real] * jump.distress + jump.as_ordinary +
          shared * std::exp(std::clamp(calm_of(jump) - event.calm,
                                       std::log(tuned::calm_after_an_event), largest_log_odds));
      const double tail_share = in_far_tail / odds[real];
      for (const Cause cause : {split, bad_print, real}) odds[cause] *= jump.of_next_days[cause];
      if (move.back >= 0)
        odds[real] += shared * tuned::rebound_of_an_event * jump.of_next_days[bad_print];
      // The move that reverses a bad print is not counted as a separate jump.
      const double own = takes_back(jumps, j) ? 1 - chances[j - 1][bad_print] : 1;
      for (const Cause cause : {split, bad_print, real}) {
        chances[j][cause] =
            own * odds[cause] / (odds[split] + odds[bad_print] + odds[real] + 1e-300);
        totals[cause] += counted[j][cause] = chances[j][cause] * (cause == real ? tail_share : 1);
      }
    }
  }
  return chances;
}

/// Returns the file's evidence of bad prints (from jumps that are reversed) or of splits (from the
/// others), as a log-likelihood ratio. Small jumps and those before volatile days are mostly real
/// in any file, so they are left out. The jumps of one event count once.
double evidence_of(const std::vector<Jump>& jumps, const Events& events, bool rebounds) {
  double best = 0;
  for (const double least : {1.0, tuned::large_jump}) {
    for (double share = 1; 2 * share * static_cast<double>(jumps.size()) > 1;
         share /= std::numbers::sqrt2) {
      double ratio = 0;
      for (std::size_t j = 0; j < jumps.size(); ++j) {
        const Suspect& move = jumps[j].suspect;
        if (takes_back(jumps, j) || (move.back >= 0) != rebounds || calm_of(jumps[j]) < 0 ||
            std::abs(move.log_return) < std::log(least))
          continue;
        ratio += std::log(1 - share + share * jumps[j].sharpness) /
                 events.at({move.day, move.split}).count;
      }
      best = std::max(best, ratio);
    }
  }
  return best;
}

}  // namespace

Judgement judge_jumps(const Comm& comm, const Partition& rows, Index days,
                      const std::vector<Index>& jumping, const LogReturns& returns_of,
                      bool adjusted) {
  if (!comm.any(!jumping.empty())) return {};
  const std::vector<double> market = median_returns(comm, rows, days, returns_of);
  std::vector<Jump> jumps;
  comm.agree([&] {
    for (const Index instrument : jumping)
      Moves(returns_of(instrument), market).add_jumps(instrument, jumps);
  });
  jumps = comm.join(jumps);
  Events events;
  for (const Jump& jump : jumps) {
    Event& event = events[{jump.suspect.day, jump.suspect.split}];
    event = {event.count + 1, event.calm + calm_of(jump)};
  }
  const std::vector<ByCause> chances = weigh_causes(jumps, events, rows.n, days);
  Judgement found{.evidence = adjusted ? 0 : evidence_of(jumps, events, false)};
  const double for_rebounds = evidence_of(jumps, events, true);
  for (std::size_t j = 0; j < jumps.size(); ++j) {
    const Jump& jump = jumps[j];
    const ByCause& chance = chances[j];
    Suspect move = jump.suspect;
    const bool beyond_any =
        jump.beyond_real && std::abs(move.log_return) >= std::log(tuned::beyond_for_any);
    const double known = static_cast<double>(jump.days_seen) / tuned::days_after;
    move.seems_real = chance[split] + chance[bad_print] <=
                      std::lerp(tuned::least_chance[0], tuned::least_chance[1], known);
    move.is_recent = move.back < 0 && jump.days_seen < tuned::days_to_tell;
    if (move.seems_real && !(beyond_any && chance[real] > tuned::least_chance[1])) continue;
    if (chance[split] <= chance[bad_print]) move.split = 0;
    const auto by = [&](double evidence, double firm) {
      return evidence >= firm                                          ? Support::firm
             : evidence >= tuned::doubtful_from[jump.startles ? 1 : 0] ? Support::doubtful
                                                                       : Support::none;
    };
    if (move.seems_real || (move.is_recent && move.split == 0 && !jump.beyond_real)) {
      move.support = Support::doubtful;
    } else if (move.split > 0) {
      // A calm stock can really lose 90% in a day, so such a fall is only flagged as doubtful.
      const bool is_plain = beyond_any || (jump.beyond_real && !adjusted);
      const Support alone = beyond_any || move.split < 1 ? Support::firm : Support::doubtful;
      move.support =
          std::max(is_plain ? alone : Support::none, by(found.evidence, tuned::firm_for_splits));
    } else if (jump.beyond_real) {
      move.support = Support::firm;
    } else if (move.back >= 0) {
      move.support = by(for_rebounds, tuned::firm_for_bad_prints);
    }
    found.suspects.push_back(move);
  }
  return found;
}

}  // namespace symnmf
