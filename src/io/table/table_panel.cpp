#include "src/io/table/table_panel.hpp"

#include <fmt/core.h>

#include <map>
#include <numeric>
#include <set>

#include "src/comm/lists.hpp"
#include "src/core/changes.hpp"
#include "src/core/log.hpp"
#include "src/core/memory.hpp"
#include "src/core/phrase.hpp"
#include "src/core/threads.hpp"
#include "src/io/borrowed.hpp"
#include "src/io/schema/headings.hpp"
#include "src/io/source/folder.hpp"
#include "src/io/table/dictionary.hpp"
#include "src/io/table/table.hpp"

namespace symnmf {
namespace {

class TablePanel : public Panel {
 public:
  void read(Range rows, View<double> host) const override {
    if (lent) return read_borrowed(*lent, rows, {0, observations}, host);
    share_items(host.rows, host.cols, [&](Index i) {
      const std::vector<double>& line = lines[rows.begin + i - mine.begin];
      std::fill_n(&host(i, 0), host.cols, NAN);
      for (std::size_t t = 0; t < line.size(); ++t)
        host(i, places.empty() ? Index(t) : places[t]) = line[t];
    });
  }

  Range mine;
  std::vector<std::vector<double>> lines;  ///< of this rank's instruments; they may end early
  std::vector<Index> places;               ///< of a line's entries among the dates, if they differ
  std::optional<Borrowed> lent;  ///< all the values, a row an instrument, in place of lines
};

/// A value is held in FP64 as it is read, and then in FP32 as a return.
void require_table_memory(const Comm& comm, double values, const std::string& file) {
  const double bytes = 12 * values / comm.size() * comm.node_size();
  if (bytes < 1e8 || bytes <= available_host_memory()) return;
  throw InputError(
      fmt::format("{} holds about {:.2g} values, which need {} of memory, and {} is available. Use "
                  "more nodes, or save the returns as HDF5, which is read in blocks",
                  file, values, format_bytes(bytes), format_bytes(available_host_memory())));
}

/// The dates or tickers in one column. A key that is mostly blank was merged over several rows.
class Keys {
 public:
  Keys(const Table& table, Index column, Index time = -1)
      : table_(table), column_(column), time_(time) {}

  /// It lasts until the next call.
  std::string_view of(const Row& row) {
    const Cell cell = row[column_];
    const bool may_be_merged = table_.columns[column_].mostly_blank;
    if (!cell.text.empty() && time_ < 0 && !may_be_merged) return cell.text;
    if (cell.kind() != CellKind::blank) {
      key_ = cell.str();
    } else if (!may_be_merged || key_.empty()) {
      throw InputError(table_.place(row, column_) + ": the date or ticker is blank");
    }
    if (time_ < 0) return key_;
    return with_time_.assign(key_, 0, key_.find("T00:00:00")).append(" ").append(row[time_].text);
  }

 private:
  const Table& table_;
  Index column_;
  Index time_;
  std::string key_;
  std::string with_time_;
};

/// Which way the days run in a table without names or dates, if its values leave no doubt. Prices
/// stay near those of the day before, and the returns of one day share the market's move.
Layout layout_by_values(const std::vector<HeadRow>& sample) {
  constexpr double least_ratio = 2;
  const Index width = sample[0].width();
  std::vector<double> row_sums(sample.size());
  std::vector<double> column_sums(width);
  std::array<double, 2> roughness{};  // down and across
  bool has_negatives = false;
  for (std::size_t r = 1; r < sample.size(); ++r) {
    for (Index c = 1; c < width; ++c) {
      const double x = sample[r].numbers[c];
      const std::array before{sample[r - 1].numbers[c], sample[r].numbers[c - 1]};
      if (std::isnan(x + before[0] + before[1])) continue;
      has_negatives = has_negatives || x < 0;
      row_sums[r] += x;
      column_sums[c] += x;
      for (const int way : {0, 1}) roughness[way] += std::abs(x - before[way]);
    }
  }
  const auto squares = [](const auto& sums) {
    return std::inner_product(sums.begin(), sums.end(), sums.begin(), 0.0);
  };
  const double for_down =
      has_negatives ? squares(row_sums) / squares(column_sums) : roughness[1] / roughness[0];
  return for_down > least_ratio       ? Layout::time_by_instruments
         : for_down * least_ratio < 1 ? Layout::instruments_by_time
                                      : Layout::automatic;
}

/// Throws once, with every question that the table leaves open.
Table open_table(std::unique_ptr<Grid> grid, const ReadOptions& options) {
  Table table(std::move(grid), Holds::numbers);
  Schema schema;
  try {
    const Layout usual = table.grid->usual_layout;
    schema = infer_schema(table.columns, options,
                          usual == Layout::automatic ? layout_by_values(table.sample) : usual);
  } catch (const InputError& error) {
    schema.questions = {error.what()};
  }
  table.use(std::move(schema), options.decimal, options.return_type == ReturnType::difference);
  std::vector<std::string>& questions = table.schema.questions;
  if (questions.empty()) return table;
  std::string texts;
  for (const Column& column : table.columns) texts += column.name + ' ';
  for (const std::string& cell : table.sample[0].texts) texts += cell + ' ';
  if (!is_utf8(texts))
    questions.emplace(questions.begin(), phrase("it is not UTF-8 text; give its encoding, such as "
                                                "<--encoding gbk> or <--encoding cp1252>"));
  try {
    Dictionary dates;
    Keys keys(table, table.schema.date, table.schema.time);
    if (table.schema.date >= 0) table.for_rows([&](const Row& row) { dates.number(keys.of(row)); });
    read_calendar(dates.texts, options.date_order, "");
  } catch (const InputError& error) {
    if (const std::string text = error.what(); text.starts_with(": "))
      questions.push_back(text.substr(2));
  }
  table.require_answers();
  return table;
}

class PanelReader {
 public:
  PanelReader(const Comm& comm, const ReadOptions& options) : comm_(comm), options_(options) {
    panel->in_memory = true;
  }

  void set_instruments(Index count) {
    panel->instruments = count;
    panel->mine = comm_.partition(count).mine();
    panel->lines.resize(panel->mine.size());
    unadjusted_days_.resize(panel->mine.size());
  }

  /// A row a date, or a row an instrument.
  void read_rectangle(Table& table) {
    const Schema& schema = table.schema;
    const bool by_date = schema.form == Layout::time_by_instruments;
    const Index key = by_date ? schema.date : schema.ticker;
    const Range all{0, std::ssize(schema.values)};
    std::vector<std::string> labels;
    Keys keys(table, key, by_date ? schema.time : -1);
    Index height = 0;
    const auto count = [&](Table::Rows rows) {
      for (const Row& row : key < 0 ? Table::Rows() : rows) labels.emplace_back(keys.of(row));
      if ((height += std::ssize(rows)) <= (by_date ? most_observations : most_instruments)) return;
      throw InputError(table.place(rows.back()) + ": it has more rows than the limit");
    };
    std::optional<Borrowed> lent =
        table.grid->block({schema.values.front(), schema.values.back() + 1});
    const bool counted = lent || !by_date;
    if (counted) table.for_batches(count);
    set_instruments(by_date ? all.end : height);
    if (lent && lent->rows == height && lent->cols == all.end && schema.beside.empty()) {
      panel->lent = by_date ? transposed(*lent) : *lent;
    } else {
      const auto expected = static_cast<Index>(table.estimated_rows());
      require_table_memory(comm_, static_cast<double>(expected * all.end), table.grid->name);
      for (std::vector<double>& line : panel->lines)
        by_date ? line.reserve(expected) : line.resize(all.end, NAN);
      Index done = 0;
      table.for_batches([&](Table::Rows rows) {
        if (!counted) count(rows);
        const Range some{done, done + std::ssize(rows)};
        const Range own = by_date ? some : some.within(panel->mine);
        if (!own.empty()) {
          table.for_values(rows, by_date ? panel->mine : all, [&](Index at) {
            for (Index r = own.begin; r < own.end; ++r)
              put(table, rows[r - done], at, by_date ? at : r, by_date ? r : at);
          });
        }
        done = some.end;
      });
    }
    panel->observations = by_date ? height : all.end;
    panel->names = by_date ? schema.headings : labels;
    panel->calendar =
        read_calendar(by_date ? labels : schema.headings, options_.date_order, table.grid->name);
  }

  /// A row holds one value, or one for each instrument that has its own dates.
  void read_entries(Table& table) {
    const Schema& schema = table.schema;
    Dictionary tickers;
    Keys date_keys(table, schema.date, schema.time);
    Keys ticker_keys(table, schema.ticker);
    const auto for_entries = [&](const auto& visit) {
      table.for_rows([&](const Row& row) {
        if (schema.own_dates.empty())
          visit(row, 0, tickers.number(ticker_keys.of(row)), dates.number(date_keys.of(row)));
        for (Index at = 0; at < std::ssize(schema.own_dates); ++at) {
          const Cell date = row[schema.own_dates[at]];
          if (date.kind() > CellKind::missing) visit(row, at, at, dates.number(date.str()));
        }
      });
    };
    for_entries([](const Row&, Index, Index, Index) {});
    panel->names = schema.own_dates.empty() ? tickers.texts : schema.headings;
    panel->observations = std::ssize(dates.texts);
    set_instruments(std::max(std::ssize(tickers.texts), std::ssize(schema.own_dates)));
    require_table_memory(comm_, static_cast<double>(panel->instruments * panel->observations),
                         table.grid->name);
    for (std::vector<double>& line : panel->lines) line.assign(panel->observations, NAN);
    for_entries([&](const Row& row, Index at, Index i, Index t) {
      if (!panel->mine.contains(i) || put(table, row, at, i, t)) return;
      const std::string fault = fmt::format(
          "{}: a duplicate row gives {} a second, different value on {}", table.place(row),
          panel->names.empty() ? "it" : panel->names[i], dates.texts[t]);
      throw InputError(fault + advice_on_duplicates(table, row));
    });
    panel->calendar = read_calendar(dates.texts, options_.date_order, table.grid->name);
  }

  /// Returns false if the instrument already has another value at that time.
  bool put(const Table& table, const Row& row, Index at, Index instrument, Index time) {
    const Schema& schema = table.schema;
    double value = table.number(row, schema.values[at]);
    if (const Index beside = schema.beside.empty() ? -1 : schema.beside[at]; beside >= 0) {
      if (schema.role != Beside::close) {
        const double factor = table.number(row, beside);
        value = !(factor > 0)                    ? NAN
                : schema.role == Beside::divisor ? value / factor
                                                 : value * factor;
      } else if (!(value > 0) && row[beside].value() > 0) {
        ++unadjusted_days_[instrument - panel->mine.begin];
      }
    }
    std::vector<double>& line = panel->lines[instrument - panel->mine.begin];
    if (time >= std::ssize(line)) {
      line.resize(time, NAN);
      line.push_back(value);
    }
    if (std::isnan(line[time])) line[time] = value;
    return std::isnan(value) || line[time] == value;
  }

  void finish(const Table& table, const std::string& file) {
    constexpr int most_unadjusted_days =
        5;  // a few are gaps, but more would lose a part of a history
    const Schema& schema = table.schema;
    require_utf8(panel->names, file);
    for (std::string& name : panel->names) name = normal_form(std::move(name));
    for (Index i = panel->mine.begin; i < panel->mine.end; ++i) {
      if (unadjusted_days_[i - panel->mine.begin] <= most_unadjusted_days) continue;
      throw InputError(
          phrase("{}: {} has closing prices on days for which it has no adjusted ones; name the "
                 "field to read with <--value-column>",
                 file, panel->names.empty() ? "an instrument" : panel->names[i]));
    }
    panel->hint = schema.hint;
    panel->adjusted = is_adjusted(schema.field) || schema.role > Beside::close;
    panel->is_index = schema.role == Beside::multiplier ||
                      folded(schema.field).find("return") != std::string::npos;
    panel->description = table.description();
    warn_of_change(file, {"columns that hold no prices or returns are left out",
                          std::ssize(schema.left_out), schema.left_out});
    if (schema.role > Beside::close)
      note_change(file, {"prices are adjusted by the factor beside them", panel->instruments,
                         panel->names});
  }

  std::unique_ptr<TablePanel> panel = std::make_unique<TablePanel>();
  Dictionary dates;

 private:
  /// A condition that would pick one of the rows with this one's date and ticker.
  static std::string advice_on_duplicates(Table& table, const Row& duplicate) {
    constexpr std::size_t most_kinds = 100;
    const Schema& schema = table.schema;
    if (schema.ticker < 0) return "";
    const auto key_of = [&](const Row& row) {
      return std::pair(row[schema.date].str(), row[schema.ticker].str());
    };
    const auto key = key_of(duplicate);
    for (Index c = 0; c < std::ssize(table.columns); ++c) {
      if (table.columns[c].kind != Column::Kind::text || c == schema.ticker) continue;
      std::map<std::string, Index> counts;
      std::set<std::string> among_them;
      table.for_rows([&](const Row& row) {
        if (counts.size() < most_kinds) ++counts[row[c].str()];
        if (key_of(row) == key) among_them.insert(row[c].str());
      });
      if (among_them.size() < 2) continue;
      return phrase(
          "; pick one kind of row, as with <--where '{}={}'>", table.columns[c].name,
          std::ranges::max_element(counts, {}, &decltype(counts)::value_type::second)->first);
    }
    return "";
  }

  const Comm& comm_;
  const ReadOptions& options_;
  std::vector<int> unadjusted_days_;  ///< on which each line has a close but no adjusted price
};

/// Whether it has header rows alone, or nothing, as a download that failed leaves.
bool has_no_data(const TableSource& file) {
  bool has_data = false;
  text_grid(file)->for_batches([&](const Batch& batch) {
    for (Row row{&batch}; row.at < batch.rows() && !has_data; ++row.at) {
      for (Index c = 0; c < row.width() && row.line() > 1 && !names_a_ticker(row[0].text); ++c)
        has_data = has_data || row[c].kind() == CellKind::number;
    }
    return !has_data;
  });
  return !has_data;
}

}  // namespace

std::unique_ptr<Panel> read_table_panel(const Comm& comm, std::unique_ptr<Grid> grid,
                                        const ReadOptions& options) {
  Table table = open_table(std::move(grid), options);
  PanelReader reader(comm, options);
  const bool by_entries = table.schema.form == Layout::long_form || !table.schema.own_dates.empty();
  by_entries ? reader.read_entries(table) : reader.read_rectangle(table);
  reader.finish(table, table.grid->name);
  return std::move(reader.panel);
}

std::unique_ptr<Panel> read_folder_panel(const Comm& comm, const std::string& folder,
                                         const std::vector<TableSource>& files,
                                         const ReadOptions& options) {
  PanelReader reader(comm, options);
  TablePanel& panel = *reader.panel;
  reader.set_instruments(std::ssize(files));
  for (const TableSource& file : files)
    panel.names.push_back(
        stem_of(file.member.empty() ? file.path : std::filesystem::path(file.member)));
  const auto open = [&](const TableSource& file) {
    std::unique_ptr<Grid> grid = text_grid(file);
    grid->usual_layout = Layout::long_form;
    return open_table(std::move(grid), options);
  };
  const auto read = [&](Table& table, Index instrument) {
    Keys keys(table, table.schema.date, table.schema.time);
    panel.lines[instrument - panel.mine.begin].reserve(reader.dates.texts.size());
    table.for_rows([&](const Row& row) {
      if (reader.put(table, row, 0, instrument, reader.dates.number(keys.of(row)))) return;
      throw InputError(
          phrase("{}: a second, different value on {}; each file should hold one instrument, or "
                 "see <--where>",
                 table.place(row), keys.of(row)));
    });
  };
  comm.agree([&] {
    const auto model = std::ranges::find_if_not(files, has_no_data);
    if (model == files.end()) throw InputError("the files of " + folder + " are all empty");
    // Files with the first one's header are read as it is, which spares them the search for one.
    Table usual = open(*model);
    const char delimiter = usual.grid->delimiter;
    require_table_memory(comm, usual.estimated_rows() * static_cast<double>(files.size()), folder);
    Progress progress("reading files");
    for (Index i = panel.mine.begin; i < panel.mine.end; ++i) {
      if (usual.turn_to(text_grid(files[i], delimiter))) {
        read(usual, i);
      } else if (!has_no_data(files[i])) {
        Table other = open(files[i]);
        read(other, i);
      }
      progress.update(static_cast<double>(i + 1 - panel.mine.begin) /
                      static_cast<double>(panel.mine.size()));
    }
    reader.finish(open(*model), folder);
  });
  panel.description = fmt::format("{} files, {}", files.size(), panel.description);
  // The dates of all ranks are pooled, in order.
  Dictionary all;
  for (const std::string& text : join_texts(comm, reader.dates.texts)) all.number(text);
  comm.agree([&] {
    panel.observations = std::ssize(all.texts);
    require_table_memory(comm, static_cast<double>(panel.instruments * panel.observations) / 3,
                         folder);
    panel.calendar = read_calendar(all.texts, options.date_order, folder);
    std::vector<Index> order(panel.observations);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](Index t) { return panel.calendar.stamps[t]; });
    std::ranges::sort(panel.calendar.stamps);
    std::vector<Index> places(order.size());
    for (Index t = 0; t < panel.observations; ++t) places[order[t]] = t;
    for (const std::string& text : reader.dates.texts)
      panel.places.push_back(places[all.number(text)]);
  });
  return std::move(reader.panel);
}

}  // namespace symnmf
