// The correlation of large losses: the normal score of each loss, in excess of its upper quartile.
// It uses a quarter of every instrument's days, and can have the market removed.

#include "src/series/measures/traits.hpp"

namespace symnmf {

const MeasureTraits losses_measure{.score =
                                       [](const Series& series, Out block) {
                                         if (!series.ranked) rank_rows(block);
                                         excess_losses(block);
                                       },
                                   .of_losses = true};

}  // namespace symnmf
