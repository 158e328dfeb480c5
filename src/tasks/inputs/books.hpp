#pragma once

// Holdings and their benchmark, matched with a model's instruments. All calls are collective.

#include "src/risk/held_model.hpp"
#include "src/tasks/call/call.hpp"

namespace symnmf {

struct Book {
  std::string fund;  ///< empty if the holdings are of one
  bool in_money = false;
  /// For each held instrument of this rank. The benchmark is scaled to the book's value.
  std::vector<double> weights;
  std::vector<double> benchmark;
};

struct Books {
  std::vector<Index> held;  ///< the local rows that any book or the benchmark has
  std::vector<Book> funds;
  std::vector<Index> maybe_cash;  ///< held rows whose ticker is also a word for cash
  bool has_benchmark = false;
};

/// `last_prices` are this rank's, or none. A position that the instruments lack is refused, since
/// its risk would be missed.
Books read_books(const Comm& comm, const Weights& holdings, const PortfolioOptions& options,
                 const ReadOptions& read, const Partition& rows, const Names& names,
                 const std::vector<double>& last_prices);

/// Throws at a position whose risk the model does not know, or that has long had no price.
void require_priced(const Comm& comm, const Books& books, const HeldModel& model,
                    const Partition& rows, const Names& names);

/// The files that these options name.
std::vector<std::string> side_files(const PortfolioOptions& options);

}  // namespace symnmf
