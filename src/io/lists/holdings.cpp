#include "src/io/lists/holdings.hpp"

#include <fmt/core.h>

#include <deque>
#include <regex>

#include "src/core/changes.hpp"
#include "src/core/log.hpp"
#include "src/io/lists/lists.hpp"
#include "src/io/schema/headings.hpp"
#include "src/io/table/dictionary.hpp"
#include "src/io/table/table.hpp"

namespace symnmf {
namespace {

/// Whether the heading, in small letters and without punctuation, has a match.
bool has(const std::string& heading, const char* pattern) {
  return heading.size() < 100 && std::regex_search(folded(heading), std::regex(pattern));
}

Amount amount_under(const std::string& heading) {
  const bool is_a_part = heading.find('%') != std::string::npos || has(heading, "percent|pct");
  if (has(heading,
          "^(portfolio|index|benchmark|fund|target|current|market)?(weight|weighting|wt|wgt|"
          "allocation)s?(in)?("
          "percent|pct|bps?)?$") ||
      (is_a_part && has(heading,
                        "^(percent|pct)?(of)?(net|total)?(assets|nav|portfolio|fund|account|value|"
                        "marketvalue)?$")))
    return Amount::weight;
  if (has(heading,
          "^((market|mkt|current|position|notional)?val(ue)?|notional|amount|exposure|mv)(usd|eur|"
          "gbp)?$"))
    return Amount::money;
  return has(heading, "^(no|num|number)?(of)?(quantity|qty|shares|units|position)(held|quantity)?$")
             ? Amount::shares
             : Amount::unknown;
}

/// 1 or -1, or 0 for a cell that is no side.
double sign_of_side(const std::string& cell) {
  static const std::regex side(R"(\b(?:(long)|short)\b(?![ -]*(term|dur|dated)))",
                               std::regex::icase);
  std::smatch found;
  if (cell.size() < 100 && std::regex_search(cell, found, side)) return found[1].matched ? 1 : -1;
  return cell == "-1" || is_among("s sell ss", cell) ? -1 : is_among("l buy b 1", cell) ? 1 : 0;
}

/// A row of the table, which the positions of all its funds share.
struct Line {
  std::string ticker;
  std::string place;
  std::vector<std::string> cells;  ///< as they are written; a typed amount has no text
};

struct Position {
  const Line* line;
  double amount;
};

/// Only a column that is headed as the side gives signs. One that merely seems to is a question.
void take_sides(std::vector<Position>& positions, Index c, const std::string& heading,
                const std::string& file) {
  const auto all = [&](const auto& test) { return std::ranges::all_of(positions, test); };
  const bool all_known =
      all([&](const Position& p) { return p.amount == 0 || sign_of_side(p.line->cells[c]) != 0; });
  const bool may_head_sides =
      has(heading, "^(position|trade)?(side|direction|longshort|buysell|ls|bs|sign|position)$");
  if (is_among("side direction", heading) || (all_known && may_head_sides)) {
    for (Position& each : positions) {
      const double sign = sign_of_side(each.line->cells[c]);
      if (each.amount != 0 && (sign == 0 || (sign > 0 && each.amount < 0)))
        throw InputError(fmt::format(
            "{}: '{}' is not the side of a weight of {}; write long or short, or remove the column",
            each.line->place, each.line->cells[c], each.amount));
      each.amount = sign * std::abs(each.amount);
    }
    return;
  }
  if (names_a_ticker(heading) || has(heading, "name|descr|duration|maturity|term|tenor")) return;
  const bool counts = amount_under(heading) != Amount::unknown;
  const auto seems_short = [&](const Position& p) {
    const std::string& cell = p.line->cells[c];
    if (counts && read_number(cell, false).value_or(0) < 0) return true;
    const bool is_spelt_out = cell.size() > 4 || (all_known && cell.size() > 2);
    return sign_of_side(cell) < 0 && (may_head_sides || is_spelt_out);
  };
  if (all([](const Position& p) { return p.amount >= 0; }) &&
      (is_among("short isshort islong", heading) || std::ranges::any_of(positions, seems_short)))
    throw InputError(
        fmt::format("{}: the column '{}' may give each position's side; head it `side`, with long "
                    "and short, or remove it",
                    file, heading));
}

/// Rows on several dates, or of several funds, must not add up. Such rows repeat a ticker, or each
/// kind sums to one. Lots that were bought on several dates do add up.
void require_one_portfolio(const std::vector<Position>& positions, Index c, const Column& column,
                           const std::string& file) {
  constexpr double rounding = 0.02;
  std::map<std::string, double> sums;
  std::map<std::string, std::string> by_ticker;
  bool repeats = false;
  for (const Position& each : positions) {
    if (each.line->cells[c].empty()) continue;
    sums[each.line->cells[c]] += each.amount;
    repeats = repeats || by_ticker.emplace(each.line->ticker, each.line->cells[c]).first->second !=
                             each.line->cells[c];
  }
  std::vector<std::string> kinds;
  bool wholes = true;
  for (const auto& [kind, sum] : sums) {
    kinds.push_back(kind);
    wholes = wholes && std::min(std::abs(sum - 1), std::abs(sum / 100 - 1)) < rounding;
  }
  if (kinds.size() < 2 ||
      (!wholes && has(column.name, "purchase|bought|acqui|lot|entry|open|trade")))
    return;
  const bool as_of = names_a_date(column.name) || has(column.name, "asof|rebal");
  const bool dates =
      as_of || column.kind == Column::Kind::date || has(column.name, "date|^(year|quarter|week)$");
  if (as_of || (repeats && wholes) ||
      ((repeats || wholes) && (dates || has(column.name, "portfolio|fund|strategy"))))
    throw InputError(fmt::format("{} has weights for {} {} ({}); keep the rows of one", file,
                                 kinds.size(), dates ? "dates" : "portfolios",
                                 format_list(kinds, 3)));
}

/// The tickers and the amounts. Two columns need no headings.
Schema holdings_schema(const Table& table) {
  const std::vector<Column>& columns = table.columns;
  const auto best = [&](const auto& merit) -> Index {
    return std::ranges::min_element(columns, {}, merit) - columns.begin();
  };
  Schema schema{.ticker = best([](const Column& c) {
                  return std::min(ticker_preference(c.name), not_a_ticker - 1);
                })};
  Index amounts = best([](const Column& c) {
    return c.kind == Column::Kind::text ? Amount::unknown : amount_under(c.name);
  });
  if (amount_under(columns[amounts].name) == Amount::unknown || amounts == schema.ticker) {
    for (Index c = 0; c < std::ssize(columns); ++c) {
      if (c != schema.ticker && columns[c].kind == Column::Kind::number && !columns[c].name.empty())
        schema.values.push_back(c);
    }
    if (columns.size() > 2 && schema.values.size() + 1 == columns.size()) return schema;  // funds
    if (columns.size() != 2)
      throw InputError(table.grid->name +
                       " should have two columns, or headings such as `ticker` and `weight`, "
                       "`value` or `quantity`");
    if (table.may_be_headless && kind_of(columns[1].name) == CellKind::number) schema.ticker = 0;
    amounts = 1 - schema.ticker;
  }
  // Of several weights, such as a fund's and its index's, only the plain word is sure to be held.
  std::vector<Index> weights;
  for (Index c = 0; c < std::ssize(columns); ++c) {
    if (has(columns[c].name, "weight") && amount_under(columns[c].name) == Amount::weight)
      weights.push_back(c);
  }
  if (weights.size() > 1) {
    const auto plain = std::ranges::find_if(
        weights, [&](Index c) { return has(columns[c].name, "^(portfolio|fund)?weight"); });
    if (plain == weights.end())
      throw InputError(
          fmt::format("{}: the weights could be any of {}; head the one to read `weight`",
                      table.grid->name, list_columns(columns, weights)));
    amounts = *plain;
  }
  schema.values = {amounts};
  return schema;
}

/// What turns the amounts into fractions, where they are in percent.
double unit_of(const std::string& heading, const std::vector<Position>& positions, Index column,
               const std::string& file) {
  double sum = 0;
  for (const Position& each : positions) sum += each.amount;
  const auto has_sign = [&](const Position& p) {
    return p.line->cells[column].find('%') != std::string::npos;
  };
  if (amount_under(heading) != Amount::weight || std::ranges::any_of(positions, has_sign)) return 1;
  if (has(heading, "bps?$")) return 1e-4;
  // A spreadsheet stores 0.025 under such a heading too, where it shows 2.5%.
  const bool says_percent = heading.find('%') != std::string::npos || has(heading, "percent|pct");
  const double whole = says_percent ? 1 : 100;
  if (std::abs(sum / whole - 1) > most_uninvested || (says_percent && positions.size() == 1))
    return says_percent ? 0.01 : 1;
  note_change(file, {fmt::format("weights that add up to {:.3g} are taken as {}", sum,
                                 says_percent ? "fractions" : "percent"),
                     std::ssize(positions)});
  return 1 / whole;
}

/// Throws if a note or a row says that an amount is not a plain position in one currency.
void refuse_other_meanings(const Table& table, Index amounts,
                           const std::vector<Position>& positions) {
  constexpr std::size_t longest_title = 30;
  const bool all_long =
      std::ranges::all_of(positions, [](const Position& p) { return p.amount >= 0; });
  for (const auto& [place, text] : table.notes) {
    if (all_long && text.size() <= longest_title && sign_of_side(text) < 0)
      throw InputError(
          fmt::format("{}: '{}' may head short positions; give those a minus sign", place, text));
  }
  std::set<std::string_view> currencies;
  const Index described = table.schema.values.size() == 1 ? std::ssize(table.columns) : 0;
  for (const Position& each : positions) {
    for (Index c = 0; c < described; ++c) {
      if (c != table.schema.ticker && is_among("put call option options", each.line->cells[c]))
        throw InputError(fmt::format(
            "{}: {} is an option, whose risk is not its stock's; give its delta-adjusted amount",
            each.line->place, each.line->ticker));
    }
    for (const std::string_view sign : {"$", "\u20AC", "\u00A3", "\u00A5"}) {
      if (each.line->cells[amounts].find(sign) != std::string::npos) currencies.insert(sign);
    }
    if (currencies.size() > 1)
      throw InputError(each.line->place +
                       ": the amounts are in several currencies; convert them to one");
  }
}

/// The positions in one column of amounts.
struct Amounts {
  Index column;
  Holdings common;  ///< what the rows say of cash and of the header
  std::vector<Position> positions = {};
  double sum = 0;
};

/// Adds a row to every column of amounts, unless it is a header or a total.
void read_line(const Table& table, const Row& row, Line& line, std::vector<Amounts>& columns) {
  const Index tickers = table.schema.ticker;
  const bool has_many_funds = columns.size() > 1;
  line = {name_in(row[tickers]), table.place(row)};
  for (Index c = 0; c < std::ssize(table.columns); ++c)
    line.cells.push_back(has_many_funds && c != tickers ? std::string(row[c].text) : row[c].str());
  const auto cells_of_cash = has_many_funds ? 0 : std::ranges::count_if(line.cells, says_cash);
  const bool may_be_a_total = folded(line.ticker).find("total") != std::string::npos;
  const bool is_a_total = row[tickers].kind() <= CellKind::missing && line.ticker != "NA" &&
                          std::ranges::any_of(line.cells, names_a_total);
  const bool has_no_ticker = line.ticker.empty();
  if (cells_of_cash > 0 && has_no_ticker) line.ticker = "cash";
  for (auto& [column, common, positions, sum] : columns) {
    // pandas heads a Series that has no name with nothing, and 0.
    if (table.may_be_headless && row.line() == table.first_line &&
        (has_no_ticker || row[column].kind() != CellKind::number)) {
      const std::string& heading = table.columns[column].name;
      if (amount_under(heading) == Amount::unknown && !names_a_ticker(line.ticker))
        common.doubtful_header = {line.ticker, fmt::format("{}: '{}' is not a number",
                                                           table.place(row, column), heading)};
      continue;
    }
    const double amount = table.number(row, column);
    if (std::isnan(amount) && has_many_funds) continue;  // this fund has none
    if (is_a_total || (may_be_a_total && !(std::abs(amount - sum) > 0.01 * std::abs(sum))))
      continue;
    if (line.ticker.empty() || !std::isfinite(amount))
      throw InputError(fmt::format("{}: expected a ticker and its amount, and this cell has '{}'",
                                   table.place(row, line.ticker.empty() ? tickers : column),
                                   line.ticker.empty() ? "" : row[column].str()));
    if (cells_of_cash > (says_cash(line.cells[tickers]) ? 1 : 0)) common.cash.insert(line.ticker);
    sum += amount;
    positions.push_back({&line, amount});
  }
}

/// The column that names the funds, or -1. In a fund of funds, such a heading names each holding.
Index column_of_funds(const Table& table, const std::vector<Position>& positions) {
  for (Index c = 0; c < std::ssize(table.columns); ++c) {
    if (c == table.schema.ticker ||
        !has(table.columns[c].name, "^(portfolio|fund|strategy)(name|id|code)?$"))
      continue;
    std::set<std::string> funds;
    std::set<std::string> tickers;
    for (const Position& each : positions) {
      funds.insert(each.line->cells[c]);
      tickers.insert(each.line->ticker);
    }
    const bool are_whole =
        std::ranges::all_of(positions, [](const Position& p) { return p.amount == 1; });
    if (funds.size() > 1 &&
        (funds.size() < positions.size() || tickers.size() < positions.size() || are_whole))
      return c;
  }
  return -1;
}

Holdings fund_of(const Table& table, Index amounts, std::vector<Position> positions,
                 Holdings holdings) {
  const std::string& file = table.grid->name;
  refuse_other_meanings(table, amounts, positions);
  const double unit = unit_of(table.columns[amounts].name, positions, amounts, file);
  for (Index c = 0; c < std::ssize(table.columns) && table.schema.values.size() == 1; ++c) {
    if (c == table.schema.ticker || c == amounts) continue;
    require_one_portfolio(positions, c, table.columns[c], file);
    take_sides(positions, c, table.columns[c].name, file);
  }
  for (const Position& each : positions) holdings.amounts[each.line->ticker] += unit * each.amount;
  return holdings;
}

}  // namespace

bool says_cash(const std::string& cell) {
  return is_among("cash moneymarket cashandcashequivalents cashequivalents", cell);
}

bool names_cash(const std::string& ticker) {
  return says_cash(ticker) || has(ticker, "cash") ||
         is_among("usd eur gbp jpy chf cad aud inr cny hkd", ticker);
}

std::vector<Holdings> read_holdings(const InputFile& source, Decimal decimal) {
  Table table(open_grid(source, true), Holds::names);
  const Schema schema = holdings_schema(table);
  // Between commas, a comma in a count of shares marks thousands.
  const Amount kind = amount_under(table.columns[schema.values[0]].name);
  const bool counts = table.grid->delimiter == ',' && kind == Amount::shares;
  table.use(schema, counts && decimal == Decimal::automatic ? Decimal::point : decimal, true);
  table.require_answers();
  std::vector<Amounts> columns;
  for (const Index c : schema.values)
    columns.push_back({c, {schema.values.size() > 1 ? table.columns[c].name : "", {}, kind}});
  std::deque<Line> lines;
  table.for_rows([&](const Row& row) { read_line(table, row, lines.emplace_back(), columns); });
  std::vector<Holdings> funds;
  for (auto& [amounts, common, positions, sum] : columns) {
    const Index names = columns.size() > 1 ? -1 : column_of_funds(table, positions);
    Dictionary known;
    std::vector<std::vector<Position>> by_fund(1);
    for (const Position& each : positions) {
      if (names >= 0 && each.line->cells[names].empty())
        throw InputError(each.line->place + ": the fund is blank");
      const Index fund = names < 0 ? 0 : known.number(each.line->cells[names]);
      by_fund.resize(std::max<std::size_t>(by_fund.size(), fund + 1));
      by_fund[fund].push_back(each);
    }
    for (std::size_t fund = 0; fund < by_fund.size(); ++fund) {
      if (names >= 0) common.name = known.texts[fund];
      funds.push_back(fund_of(table, amounts, std::move(by_fund[fund]), common));
    }
  }
  return funds;
}

}  // namespace symnmf
