// The parts of ECMA-376 that hold a sheet's values.

#include "src/io/source/workbook.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cmath>
#include <map>
#include <regex>

#include "src/core/log.hpp"
#include "src/io/dates.hpp"
#include "src/io/source/xml.hpp"

namespace symnmf {
namespace {

constexpr Index most_sheet_columns = 16384;
constexpr Index most_sheet_rows = 1 << 20;

/// The text of a string's runs, without their phonetic guides.
struct Runs {
  void add(const Tag& tag) {
    phonetic = tag.name == "rPh" || (phonetic && tag.name != "/rPh");
    if ((tag.name == "/t" || tag.name == "/v") && !phonetic) text += tag.text;
  }
  std::string text;
  bool phonetic = false;
};

/// What XML cannot hold is written as _x000D_.
std::string unescaped(std::string text) {
  for (std::size_t at = 0; (at = text.find("_x00", at)) != std::string::npos; ++at) {
    if (at + 6 >= text.size() || text[at + 6] != '_') continue;
    unsigned code = 0;
    if (std::from_chars(&text[at + 4], &text[at + 6], code, 16).ptr == &text[at + 6] && code < 128)
      text.replace(at, 7, 1, code < ' ' ? ' ' : static_cast<char>(code));
  }
  return text;
}

/// The row and the column of a reference such as AB12, from 0; or -1 for what it lacks.
std::array<Index, 2> place_of_reference(std::string_view reference) {
  Index column = 0;
  std::size_t at = 0;
  for (; at < std::min<std::size_t>(3, reference.size()) && reference[at] >= 'A' &&
         reference[at] <= 'Z';
       ++at)
    column = 26 * column + (reference[at] - 'A' + 1);
  Index row = 0;
  std::from_chars(reference.data() + at, reference.data() + reference.size(), row);
  return {std::clamp<Index>(row, 0, most_sheet_rows) - 1, std::min(column, most_sheet_columns) - 1};
}

/// The last cell of each merged range, by its first.
using Merges = std::map<std::array<Index, 2>, std::array<Index, 2>>;

/// Gathers a sheet's rows. A merged cell's value stands in all of its range.
class Sheet {
 public:
  Sheet(const Zip& zip, Merges merges) : zip_(zip), merges_(std::move(merges)) {}

  /// A row without a number follows the last one. One that the file skips is blank.
  void add_row(Index row, std::vector<std::string> cells) {
    const Index next = held.rows.empty() ? 0 : held.rows.back().line;
    if (row > next) held.end_row(row);
    row = std::max(row, next);
    const auto count = std::ssize(cells) - std::ranges::count(cells, "");
    for (auto merge = merges_.lower_bound({row, 0});
         merge != merges_.end() && merge->first[0] == row; ++merge) {
      const Index first = merge->first[1];
      const auto [last_row, last] = merge->second;
      const bool title = count == 1 && last > first;
      if (title || first >= std::ssize(cells)) continue;
      carried_.resize(std::max(std::ssize(carried_), last + 1));
      for (Index c = first; c <= last && carried_[c].first <= row; ++c)
        carried_[c] = {last_row + 1, cells[first]};
    }
    cells.resize(std::max(cells.size(), carried_.size()));
    for (std::size_t c = 0; c < carried_.size(); ++c) {
      if (row < carried_[c].first && cells[c].empty()) cells[c] = carried_[c].second;
    }
    spend(std::ssize(cells));
    while (!cells.empty() && cells.back().empty()) cells.pop_back();
    for (const std::string& cell : cells) {
      spend(std::ssize(cell));
      held.add_cell(cell);
    }
    held.end_row(row + 1);
    if (count > 1) held.least_width = std::max(held.least_width, std::ssize(cells));
    spend(std::max<Index>(held.least_width - std::ssize(cells), 0));
    filled_ += count;
    rows_ += count > 1 ? 1 : 0;
  }

  /// Notes have few numbers among their text, and a single column.
  bool is_table(bool of_names) const {
    return of_names ? rows_ > 1 : numbers >= 1000 || (numbers >= 9 && 2 * numbers > filled_);
  }

  TextRows held;
  Index numbers = 0;

 private:
  void spend(Index bytes) {
    require_modest(bytes_ += static_cast<double>(bytes), zip_.size, zip_.size, zip_.file);
  }

  const Zip& zip_;
  Merges merges_;
  std::vector<std::pair<Index, std::string>> carried_;  ///< for each column: until a row, a value
  Index filled_ = 0;
  Index rows_ = 0;  ///< with several cells
  double bytes_ = 0;
};

class Workbook {
 public:
  explicit Workbook(Zip& zip) : zip_(zip) {
    std::string strings = "xl/sharedStrings.xml";
    std::string styles = "xl/styles.xml";
    for_tags(zip, "xl/_rels/workbook.xml.rels", [&](const Tag& tag) {
      const std::string target = tag["Target"];
      const std::string part = target.starts_with('/') ? target.substr(1) : "xl/" + target;
      if (tag["Type"].ends_with("/sharedStrings")) strings = part;
      if (tag["Type"].ends_with("/styles")) styles = part;
      parts_[tag["Id"]] = part;
    });
    for_tags(zip, "xl/workbook.xml", [&](const Tag& tag) {
      if (tag["date1904"] == "1" || tag["date1904"] == "true") days_to_1970_ = 24107;
      if (tag.name == "sheet") sheets_.push_back(tag);
    });
    find_date_styles(styles);
    Runs runs;
    for_tags(zip, strings, [&](const Tag& tag) {
      runs.add(tag);
      if (tag.name == "/si") strings_.push_back(unescaped(std::exchange(runs, {}).text));
    });
  }

  /// Where no sheet is a table, it is the one with the most numbers.
  HeldTable choose(const std::string& name, bool of_names) {
    std::vector<std::string> names;
    HeldTable best;
    Index most = -1;
    for (const Tag& tag : sheets_) {
      names.push_back(tag["name"]);
      const bool shown = tag["state"].empty() || tag["state"] == "visible";
      if (name.empty() ? !shown : tag["name"] != name) continue;
      const std::string part = std::exchange(parts_[tag["id"]], "");
      if (zip_.find(part) == nullptr) continue;
      Sheet sheet = read(part);
      if (sheet.is_table(of_names)) return {"", tag["name"], std::move(sheet.held)};
      if (sheet.numbers > most) best = {"", tag["name"], std::move(sheet.held)};
      most = std::max(most, sheet.numbers);
    }
    if (most >= 0) return best;
    throw InputError(
        fmt::format("{} has no sheet '{}'; it has {}", zip_.file, name, format_list(names)));
  }

 private:
  /// Merged ranges are listed after the cells, so a sheet with any is read twice.
  Sheet read(const std::string& part, const Merges& known = {}) const {
    Sheet sheet(zip_, known);
    Merges found;
    std::vector<std::string> cells;
    Index row = 0;
    Tag cell;
    Runs runs;
    for_tags(zip_, part, [&](const Tag& tag) {
      runs.add(tag);
      if (tag.name == "c") {
        cell = tag;
        runs = {};
      } else if (tag.name == "/c") {
        cells.resize(std::max(std::ssize(cells), place_of_reference(cell["r"])[1]));
        const std::string& text = cells.emplace_back(text_of(cell, runs.text));
        sheet.numbers +=
            !text.empty() && text.find_first_not_of("0123456789+-.,:eET") == std::string::npos ? 1
                                                                                               : 0;
      } else if (tag.name == "row") {
        row = place_of_reference(tag["r"])[0];
      } else if (tag.name == "/row") {
        sheet.add_row(row, std::exchange(cells, {}));
      } else if (tag.name == "mergeCell") {
        const std::string range = tag["ref"];
        found[place_of_reference(range)] = place_of_reference(range.substr(range.find(':') + 1));
      }
    });
    return found.empty() || !known.empty() ? std::move(sheet) : read(part, found);
  }

  /// A date is a number in a style whose format is one of the built-in dates, or shows days or
  /// hours and no digits of a number.
  void find_date_styles(const std::string& part) {
    static const std::regex literal(R"("[^"]*"|\[[^\]]*\]|[\\_*].|[sS]\.0+)");
    std::map<std::string, bool> custom;
    bool of_cells = false;
    for_tags(zip_, part, [&](const Tag& tag) {
      if (tag.name == "numFmt") {
        const std::string code = std::regex_replace(tag["formatCode"].substr(0, 255), literal, "");
        custom[tag["numFmtId"]] = code.find_first_of("dyhDYH") != std::string::npos &&
                                  code.find_first_of("#0") == std::string::npos;
      }
      of_cells = tag.name == "cellXfs" || (of_cells && tag.name != "/cellXfs");
      if (!of_cells || tag.name != "xf") return;
      const Index id = std::strtol(tag["numFmtId"].c_str(), nullptr, 10);
      const bool built_in =
          Range{14, 23}.contains(id) || Range{27, 37}.contains(id) || Range{50, 59}.contains(id);
      dated_.push_back(custom.contains(tag["numFmtId"]) ? custom[tag["numFmtId"]] : built_in);
    });
  }

  std::string text_of(const Tag& cell, const std::string& value) const {
    const auto number = [](const std::string& text) {
      return std::strtoull(text.c_str(), nullptr, 10);
    };
    const std::string type = cell["t"];
    if (value.empty()) return "";
    if (type.empty() || type == "n") {
      const auto style = number(cell["s"]);
      if (style >= dated_.size() || !dated_[style]) return value;
      const double days = std::strtod(value.c_str(), nullptr);
      if (!(std::abs(days) < 1e6)) return value;
      const std::string time =
          wall_clock(1000 * std::llround((days - days_to_1970_) * 86'400'000), "");
      return days < 1 ? time.substr(time.find('T') + 1) : time;
    }
    if (type == "s" && number(value) >= strings_.size())
      throw InputError(zip_.file + " is a damaged workbook: a cell has no string");
    return type == "s" ? strings_[number(value)] : unescaped(value);
  }

  Zip& zip_;
  std::map<std::string, std::string> parts_;  ///< by their identifiers
  std::vector<Tag> sheets_;
  double days_to_1970_ = 25569;
  std::vector<bool> dated_;  ///< for each style
  std::vector<std::string> strings_;
};

}  // namespace

HeldTable read_sheet(Zip& zip, const std::string& name, bool of_names) {
  return Workbook(zip).choose(name, of_names);
}

}  // namespace symnmf
