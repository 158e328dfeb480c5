#pragma once

// The tuned numbers of the judge of splits. Sizes are those of log returns, and a scale is that of
// Student's t. They were fitted to planted splits in real prices; docs/markets.md has the results.

#include <array>

namespace symnmf::split_model {

// An instrument's ordinary moves.
constexpr double degrees_of_freedom = 3;
constexpr double median_size = 0.765;  ///< of that t, in scales
constexpr double mean_size = 1.1;      ///< likewise
constexpr double least_scale = 1e-3;
constexpr int fewest_moves = 10;
constexpr int days_before = 20;         ///< that give the recent scale
constexpr double days_of_history = 5;   ///< the weight of the long-run scale beside them
constexpr double largest_counted = 12;  ///< scales, so that one crash does not set the recent scale
constexpr double share_of_market =
    1.0 / 3;  ///< of the market's move, which widens that day's scale
/// The far tail is half that of the t above, plus a t with these degrees of freedom and this scale.
constexpr std::array<double, 2> thinner_tail{5, 1.2};

// What counts as a jump, and as beyond any real move.
constexpr double least_scales = 4;
constexpr double startling_scales = 45;  ///< at least, since a wild coin can rise twentyfold
constexpr double beyond_for_any = 20;    ///< as a factor on the price
constexpr double beyond_for_calm = 6;    ///< the same, if it is also so many scales:
constexpr double beyond_in_scales = 150;
constexpr double beyond_with_rebound = 1.8;  ///< the same, where the move back counts as well

// The days after a jump, as mixtures of {multiple of the recent scale, weight}.
constexpr int days_after = 10;
using Mixture = std::array<std::array<double, 2>, 3>;
constexpr Mixture as_usual{{{0.5, 0.1}, {1, 0.8}, {2, 0.1}}};
constexpr Mixture after_a_crash{{{1, 0.2}, {2, 0.35}, {4, 0.2}}};
constexpr std::array<double, 2> aftershocks{0.2, 0.2};   ///< a multiple of the jump itself
constexpr std::array<double, 2> after_a_bid{0.25, 0.2};  ///< a takeover offer pins the price

// Real jumps have exponential sizes.
constexpr double usual_jump_rate = 2e-5;  ///< for an instrument and a day, among large companies
constexpr double mean_of_real = 0.15;
constexpr double mean_of_ordinary = 0.25;
constexpr std::array<double, 2> freak{3, 1e-5};  ///< the mean and the weight of a far longer tail
constexpr int days_of_distress = 5;          ///< wild ones, which make a crash likelier and larger
constexpr double distress_from = 2;          ///< times the long-run scale
constexpr double mean_in_distress = 3;       ///< times the scale of those days
constexpr double fewest_in_an_event = 3;     ///< jumps of one size on one day
constexpr double calm_after_an_event = 0.2;  ///< the least chance of it
constexpr double rebound_of_an_event = 0.1;

// Bad prints.
constexpr double mean_of_bad_print = 1.5;
constexpr int longest_bad_print = 5;    ///< days
constexpr double lasting_share = 0.03;  ///< of those that last over a day
constexpr double most_left = 1.0 / 3;   ///< of the jump, once it is taken back
constexpr double unanswered_share =
    0.05;  ///< of those that are never taken back, and must rise by:
constexpr double least_unanswered_rise = 3;

/// New shares for one old, and about what share of splits has that ratio.
constexpr std::array<std::array<double, 2>, 30> ratios{
    {{1.5, 0.15}, {2, 0.35},    {2.5, 0.01},   {3, 0.08},   {4, 0.05},   {5, 0.06},
     {6, 0.01},   {7, 0.01},    {8, 0.01},     {9, 0.002},  {10, 0.05},  {11, 0.002},
     {12, 0.002}, {15, 0.005},  {20, 0.01},    {25, 0.003}, {30, 0.003}, {40, 0.002},
     {50, 0.005}, {100, 0.005}, {1000, 0.001}, {35, 5e-4},  {60, 5e-4},  {75, 5e-4},
     {80, 5e-4},  {150, 5e-4},  {200, 5e-4},   {250, 5e-4}, {300, 5e-4}, {500, 5e-4}}};
constexpr double most_of_a_reverse = 0.03;
constexpr double two_for_three = 0.003;  ///< +50% is usually a takeover offer, not a reverse split

// The verdict on one jump.
constexpr double prior_splits = 0.2;  ///< in a file, before it has been seen
constexpr double prior_bad_prints = 0.5;
constexpr int rounds = 12;
/// The chance that it takes, on the day itself and once the days after it are known. To erase
/// today's crash is worse than to leave today's split for a few days.
constexpr std::array<double, 2> least_chance{0.9, 0.5};
constexpr int days_to_tell = 5;

// The verdict on a file, by log-likelihood ratios. One with only smooth tails passes a ratio of x
// with a chance under exp(-x).
constexpr double blur_of_ratios = 0.25;   ///< a scale at which the usual ratios merge
constexpr double blur_of_rebound = 0.25;  ///< the same for a rebound, as a share of the jump
/// Nearer than this, the ordinary tail falls so steeply that its moves seem to gather at a ratio.
constexpr double scales_to_tell = 12;
constexpr double large_jump = 1.8;  ///< as a factor on the price
constexpr double firm_for_splits = 6;
constexpr double firm_for_bad_prints = 2;  ///< dropping one leaves the total return as it was
constexpr std::array<double, 2> doubtful_from{3, 1.25};  ///< for any jump, and a startling one

}  // namespace symnmf::split_model
