#include "src/tasks/inputs/books.hpp"

#include <fmt/core.h>

#include <numeric>

#include "src/comm/lists.hpp"
#include "src/comm/sameness.hpp"
#include "src/core/phrase.hpp"
#include "src/io/dates.hpp"
#include "src/io/lists/holdings.hpp"
#include "src/series/files/survey.hpp"

namespace symnmf {
namespace {

constexpr Index most_positions_named = 8;

/// This rank's instruments, by name.
struct Listing {
  const Comm& comm;
  std::unordered_map<std::string, Index> rows;
  const std::vector<double>& last_prices;
  bool in_points;  ///< returns are changes in level, so a count of contracts needs no price
};

/// A benchmark may also be one ticker.
std::vector<Holdings> holdings_of(const Comm& comm, const Weights& given, const ReadOptions& read,
                                  const std::string& what, bool may_be_a_ticker) {
  std::vector<Holdings> funds(1);
  Sameness same;
  comm.agree([&] {
    const std::string path = path_of(given);
    std::error_code no_file;
    if (const auto* weights = std::get_if<1>(&given)) {
      for (const auto& [name, weight] : *weights) funds[0].amounts[normal_form(name)] += weight;
    } else if (may_be_a_ticker && lent_table(path) == nullptr &&
               !std::filesystem::exists(path.substr(0, path.find(':')), no_file)) {
      funds[0].name = fmt::format("{} {} is no file, and as a ticker it", what, path);
      funds[0].amounts[normal_form(path)] = 1;
    } else {
      funds = read_holdings(InputFile(path, read.encoding), read.decimal);
    }
    for (Holdings& fund : funds) {
      std::erase_if(fund.amounts, [](const auto& position) { return position.second == 0; });
      if (fund.amounts.empty())
        throw InputError(fmt::format("{} has no position", fund.name.empty() ? what : fund.name));
      for (const auto& [name, amount] : fund.amounts) {
        if (!std::isfinite(amount))
          throw InputError(fmt::format("{} has no finite weight for {}", what, name));
        same.add(name).add_values(std::span(&amount, 1));
      }
    }
  });
  same.require(comm, fmt::format("{} must be whole, and the same, on every rank", what));
  return funds;
}

struct Valued {
  std::vector<double> amounts;  ///< of all of this rank's instruments, in fractions or money
  double total = 0;             ///< with cash
};

Valued value_of(const Listing& listing, const Holdings& fund, const std::string& what) {
  const Comm& comm = listing.comm;
  const std::string owner = fund.name.empty() ? what : fund.name;
  if (listing.in_points && fund.unit == Amount::money)
    throw InputError(owner +
                     " is in money, and the model is of changes in level; give what each position "
                     "earns on a rise of 1, under the heading `quantity`");
  const bool in_shares = fund.unit == Amount::shares && !listing.in_points;
  Valued found{std::vector<double>(listing.rows.size())};
  std::vector<double> known;
  comm.agree([&] {
    if (listing.rows.contains(fund.doubtful_header.first))
      throw InputError(fund.doubtful_header.second);
    for (const auto& [name, amount] : fund.amounts) {
      const auto row = listing.rows.find(name);
      const bool is_listed =
          row != listing.rows.end() && !(fund.cash.contains(name) && names_cash(name));
      known.push_back(is_listed ? 1 : 0);
      if (!is_listed) continue;
      const double price = !in_shares                    ? 1
                           : listing.last_prices.empty() ? NAN
                                                         : listing.last_prices[row->second];
      if (std::isnan(price))
        throw InputError(fmt::format(
            "{} counts shares, and there is no price of {} to value them by; give money or weights",
            what, name));
      found.total += found.amounts[row->second] = amount * price;
    }
  });
  known = comm.sum(known);
  found.total = comm.sum(found.total);
  std::vector<std::string> unknown;
  std::vector<std::string> cash;
  for (auto count = known.begin(); const auto& [name, amount] : fund.amounts) {
    if (*count++ > 0) continue;
    (fund.cash.contains(name) || names_cash(name) ? cash : unknown).push_back(name);
    found.total += amount;
  }
  if (!unknown.empty())
    throw InputError(
        fmt::format("{} holds instruments that the series lacks: {}", owner, format_list(unknown)));
  if (cash.size() == fund.amounts.size())
    throw InputError(fmt::format("{} holds only cash", owner));
  note_change(what, {"cash has no risk, and is left out", std::ssize(cash), cash});
  if (in_shares)
    note_change(what,
                {"counts of shares are valued at their last prices", std::ssize(fund.amounts)});
  return found;
}

bool is_money(const Holdings& fund) {
  return fund.unit == Amount::money || fund.unit == Amount::shares;
}

}  // namespace

Books read_books(const Comm& comm, const Weights& holdings, const PortfolioOptions& options,
                 const ReadOptions& read, const Partition& rows, const Names& names,
                 const std::vector<double>& last_prices) {
  constexpr double most_leverage = 100;  // so amounts without a heading that are larger are money
  constexpr double most_levered_benchmark = 5;  // so larger sums are sizes, and not weights
  Listing listing{comm, {}, last_prices, read.return_type == ReturnType::difference};
  for (Index i = 0; i < rows.local(); ++i) listing.rows[names[rows.mine().begin + i]] = i;
  Books books{.has_benchmark = is_given(options.benchmark)};
  Valued benchmark{std::vector<double>(rows.local())};
  if (books.has_benchmark) {
    const std::vector<Holdings> given =
        holdings_of(comm, options.benchmark, read, phrase("<--benchmark>"), true);
    if (given.size() > 1)
      throw InputError(phrase("<--benchmark> holds several funds; keep the rows of one"));
    benchmark = value_of(listing, given[0], phrase("<--benchmark>"));
    if (!listing.in_points && (is_money(given[0]) || benchmark.total > most_levered_benchmark)) {
      if (!is_money(given[0]))
        note_change(phrase("<--benchmark>"),
                    {fmt::format("amounts that add up to {:g} are scaled to 1", benchmark.total),
                     std::ssize(given[0].amounts)});
      for (double& amount : benchmark.amounts) amount /= benchmark.total;
    }
  }
  for (const Holdings& fund : holdings_of(comm, holdings, read, "the portfolio", false)) {
    if (options.nav && fund.unit == Amount::weight)
      throw InputError(
          phrase("<--nav> divides shares or money, and the portfolio has weights already"));
    Valued own = value_of(listing, fund, "the portfolio");
    if (fund.unit == Amount::unknown && !options.nav && !listing.in_points &&
        std::abs(own.total / 100 - 1) <= most_uninvested) {
      note_change("the portfolio",
                  {fmt::format("amounts that add up to {:.3g} are taken as percent", own.total),
                   std::ssize(fund.amounts)});
      for (double& amount : own.amounts) amount /= 100;
    }
    double gross = 0;
    for (const double amount : own.amounts) gross += std::abs(amount);
    const bool is_large = comm.sum(gross) > most_leverage && fund.unit != Amount::weight;
    Book book{fund.name, !options.nav && (is_money(fund) || is_large || listing.in_points),
              own.amounts, benchmark.amounts};
    const bool scales_benchmark = book.in_money && !listing.in_points;
    if (scales_benchmark && books.has_benchmark && own.total <= 0)
      throw InputError(
          phrase("the portfolio has no net value to hold the benchmark with; give <--nav>"));
    for (double& weight : book.weights) weight /= options.nav.value_or(1);
    for (double& weight : book.benchmark) weight *= scales_benchmark ? own.total : 1;
    books.funds.push_back(std::move(book));
    for (const auto& [name, amount] : fund.amounts) {
      if (listing.rows.contains(name) && says_cash(name) && !fund.cash.contains(name))
        books.maybe_cash.push_back(listing.rows[name]);
    }
  }
  for (Index i = 0; i < rows.local(); ++i) {
    const auto holds = [i](const Book& book) {
      return book.weights[i] != 0 || book.benchmark[i] != 0;
    };
    if (std::ranges::any_of(books.funds, holds)) books.held.push_back(i);
  }
  for (Book& book : books.funds) {
    for (std::vector<double>* list : {&book.weights, &book.benchmark}) {
      for (std::size_t at = 0; at < books.held.size(); ++at) (*list)[at] = (*list)[books.held[at]];
      list->resize(books.held.size());
    }
  }
  return books;
}

void require_priced(const Comm& comm, const Books& books, const HeldModel& model,
                    const Partition& rows, const Names& names) {
  // A month without a price, and at least two returns, is a suspension or a delisting.
  constexpr Index returns_in_a_month = 21;
  constexpr Index days_in_a_month = 31;
  const std::vector<std::string>& dates = model.factors.dates;
  const auto is_old = [&](Index last) {
    const Index missed = model.days() - 1 - last;
    if (dates.empty() || missed < 2 || last < 0) return missed > returns_in_a_month;
    const Calendar ends =
        read_calendar({dates[last], dates.back()}, DateOrder::automatic, "the model");
    return ends.stamps[1] - ends.stamps[0] > days_in_a_month * a_day;
  };
  std::vector<Index> unknown;
  std::vector<Index> ambiguous;
  std::vector<std::string> unpriced;
  for (std::size_t at = 0; at < books.held.size(); ++at) {
    const Index instrument = rows.mine().begin + books.held[at];
    if (model.specific_variances[at] > 0 &&
        std::ranges::count(books.maybe_cash, books.held[at]) > 0)
      ambiguous.push_back(instrument);
    if (std::isnan(model.specific_variances[at])) {
      unknown.push_back(instrument);
    } else if (model.days() > 0 && model.specific_variances[at] > 0 &&
               is_old(model.last_days[at])) {
      const Index last = model.last_days[at];
      unpriced.push_back(fmt::format("{} (since {})", names[instrument],
                                     dates.empty() ? std::to_string(last) : dates[last]));
    }
  }
  if (const Names::Listed named = names.list(comm, unknown, most_positions_named); named.count > 0)
    throw InputError(
        "these positions have too few returns to tell their risk, or returns in doubt: " +
        named.text);
  if (const Names::Listed named = names.list(comm, ambiguous, 1); named.count > 0)
    throw InputError(named.text +
                     " may be cash or the instrument of that name; write cash as its currency, "
                     "such as USD, or rename the instrument in both files");
  unpriced = join_texts(comm, unpriced);
  if (!unpriced.empty())
    throw InputError(
        "these positions have had no price for over a month, so their risk is unknown: " +
        format_list(unpriced));
}

std::vector<std::string> side_files(const PortfolioOptions& options) {
  std::error_code no_file;
  const std::string benchmark = path_of(options.benchmark);
  return {std::filesystem::exists(benchmark, no_file) ? benchmark : "", options.group_by};
}

}  // namespace symnmf
