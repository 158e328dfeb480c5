#include <arrow/array.h>
#include <arrow/chunked_array.h>
#include <arrow/io/file.h>
#include <arrow/scalar.h>
#include <arrow/type.h>
#include <fmt/core.h>
#include <parquet/arrow/reader.h>
#include <parquet/exception.h>
#include <parquet/file_reader.h>

#include <cmath>

#include "src/io/table/cells.hpp"
#include "src/io/table/table_panel.hpp"
#include "symnmf/core/error.hpp"
#include "symnmf/core/timer.hpp"

namespace symnmf {
namespace {

template <class T>
T value_or_throw(arrow::Result<T> result) {
  PARQUET_THROW_NOT_OK(result.status());
  return std::move(result).ValueUnsafe();
}

template <class Type>
bool append_as(const arrow::Array& array, std::vector<double>& numbers) {
  if (array.type_id() != Type::type_id) return false;
  const auto& typed = static_cast<const arrow::NumericArray<Type>&>(array);
  for (Index i = 0; i < typed.length(); ++i) {
    numbers.push_back(typed.IsNull(i) ? NAN : static_cast<double>(typed.Value(i)));
  }
  return true;
}

/// A cell as a text table would have it; a null is blank.
std::string text_at(const arrow::Array& array, Index i) {
  if (array.IsNull(i)) return "";
  if (const auto* plain = dynamic_cast<const arrow::StringArray*>(&array))
    return plain->GetString(i);
  if (const auto* large = dynamic_cast<const arrow::LargeStringArray*>(&array))
    return large->GetString(i);
  if (const auto* coded = dynamic_cast<const arrow::DictionaryArray*>(&array)) {
    return text_at(*coded->dictionary(), coded->GetValueIndex(i));
  }
  return value_or_throw(array.GetScalar(i))->ToString();
}

/// One column of one row group at a time, so that a rank never holds the whole table.
class ParquetFile {
 public:
  explicit ParquetFile(const std::filesystem::path& path)
      : name(path.string()),
        reader_(value_or_throw(parquet::arrow::OpenFile(
            value_or_throw(arrow::io::ReadableFile::Open(name)), arrow::default_memory_pool()))) {
    PARQUET_THROW_NOT_OK(reader_->GetSchema(&schema_));
    rows = reader_->parquet_reader()->metadata()->num_rows();
  }

  std::string name;
  Index rows = 0;
  int groups() const { return reader_->num_row_groups(); }
  Index rows_in(int group) const {
    return reader_->parquet_reader()->metadata()->RowGroup(group)->num_rows();
  }

  std::vector<Column> columns() {
    std::vector<Column> all;
    all.reserve(schema_->num_fields());
    for (int c = 0; c < schema_->num_fields(); ++c)
      all.push_back({schema_->field(c)->name(), kind(c), "",
                     arrow::is_floating(schema_->field(c)->type()->id())});
    return all;
  }

  std::vector<double> numbers(int group, Index column) {
    std::vector<double> values;
    for (const auto& array : chunks(group, column)) {
      if (append_as<arrow::DoubleType>(*array, values) ||
          append_as<arrow::FloatType>(*array, values) ||
          append_as<arrow::Int64Type>(*array, values) ||
          append_as<arrow::Int32Type>(*array, values)) {
        continue;
      }
      for (Index i = 0; i < array->length(); ++i) {
        const std::string text = text_at(*array, i);
        const auto value = read_number(text, false);
        if (!value)
          throw InputError(
              fmt::format("{}, column {}: '{}' is not a number", name, heading(column), text));
        values.push_back(*value);
      }
    }
    return values;
  }

  /// Dates or tickers, of which none may be blank.
  std::vector<std::string> keys(int group, Index column) {
    std::vector<std::string> texts;
    for (const auto& array : chunks(group, column)) {
      const auto* times = dynamic_cast<const arrow::TimestampArray*>(array.get());
      for (Index i = 0; i < array->length(); ++i) {
        texts.push_back(times != nullptr && times->IsValid(i) ? time_at(*times, i)
                                                              : text_at(*array, i));
        if (texts.back().empty())
          throw InputError(
              fmt::format("{}: the column {} has a blank cell", name, heading(column)));
      }
    }
    return texts;
  }

  std::vector<std::string> keys(Index column) {
    std::vector<std::string> all;
    for (int group = 0; group < groups() && column >= 0; ++group) {
      for (std::string& text : keys(group, column)) all.push_back(std::move(text));
    }
    return all;
  }

 private:
  std::string heading(Index column) const {
    return schema_->field(static_cast<int>(column))->name();
  }

  arrow::ArrayVector chunks(int group, Index column) {
    std::shared_ptr<arrow::ChunkedArray> values;
    PARQUET_THROW_NOT_OK(reader_->RowGroup(group)->Column(static_cast<int>(column))->Read(&values));
    if (values->length() != rows_in(group))
      throw InputError(name + " has columns of unequal length");
    return values->chunks();
  }

  std::string time_at(const arrow::TimestampArray& times, Index i) {
    const auto& type = static_cast<const arrow::TimestampType&>(*times.type());
    constexpr std::array<Index, 3> microseconds_in{1'000'000, 1000, 1};
    const Index time = type.unit() == arrow::TimeUnit::NANO
                           ? times.Value(i) / 1000
                           : times.Value(i) * microseconds_in[type.unit()];
    const auto [entry, added] = clock_texts_.try_emplace(time);
    if (added) entry->second = wall_clock(time, type.timezone());
    return entry->second;
  }

  Column::Kind kind(int column) {
    const arrow::Type::type type = schema_->field(column)->type()->id();
    if (type == arrow::Type::TIMESTAMP || type == arrow::Type::DATE32 ||
        type == arrow::Type::DATE64)
      return Column::Kind::date;
    if (arrow::is_numeric(type) || arrow::is_decimal(type) || type == arrow::Type::NA || rows == 0)
      return Column::Kind::number;
    if (arrow::is_nested(type))
      throw InputError(fmt::format("{}: the column {} is nested", name, heading(column)));
    for (const auto& array : chunks(0, column)) {
      for (Index i = 0; i < array->length(); ++i) {
        if (array->IsValid(i))
          return looks_like_date(text_at(*array, i)) ? Column::Kind::date : Column::Kind::text;
      }
    }
    return Column::Kind::number;
  }

  std::unique_ptr<parquet::arrow::FileReader> reader_;
  std::shared_ptr<arrow::Schema> schema_;
  std::unordered_map<Index, std::string> clock_texts_;
};

std::unique_ptr<TablePanel> read_long_parquet(const Comm& comm, ParquetFile& file,
                                              const TableLayout& layout, DateOrder order) {
  LongBuilder builder;
  for (const bool values_sweep : {false, true}) {
    if (values_sweep) builder.allocate(comm, file.name);
    for (int group = 0; group < file.groups(); ++group) {
      const auto dates = file.keys(group, layout.date);
      const auto tickers = file.keys(group, layout.ticker);
      const auto values =
          values_sweep ? file.numbers(group, layout.values[0]) : std::vector<double>();
      for (std::size_t i = 0; i < dates.size(); ++i) {
        if (!values_sweep) {
          builder.add_keys(dates[i], tickers[i]);
        } else if (builder.owns(tickers[i]) &&
                   !builder.add_value(dates[i], tickers[i], values[i])) {
          throw InputError(
              fmt::format("{}: a duplicate row gives {} a second, different value on {}", file.name,
                          tickers[i], dates[i]));
        }
      }
    }
  }
  return builder.finish(order, file.name);
}

/// Every wanted column becomes one line of the panel, cut to the wanted rows.
std::unique_ptr<TablePanel> read_wide_parquet(const Comm& comm, ParquetFile& file,
                                              const TableLayout& layout, DateOrder order) {
  auto panel = std::make_unique<TablePanel>();
  const Index width = std::ssize(layout.values);
  panel->by_time = layout.form == Layout::instruments_by_time;
  panel->instruments = panel->by_time ? file.rows : width;
  panel->observations = panel->by_time ? width : file.rows;
  panel->mine = comm.partition(panel->instruments).mine();
  require_table_memory(comm, static_cast<double>(file.rows) * static_cast<double>(width),
                       file.name);
  panel->names = panel->by_time ? file.keys(layout.ticker) : layout.headings;
  panel->calendar =
      read_calendar(panel->by_time ? layout.headings : file.keys(layout.date), order, file.name);
  const Range rows = panel->by_time ? panel->mine : Range{0, file.rows};
  const Range columns = panel->by_time ? Range{0, width} : panel->mine;
  panel->lines.assign(columns.size(), std::vector<double>(rows.size(), NAN));
  Index first = 0;
  for (int group = 0; group < file.groups(); first += file.rows_in(group++)) {
    const Range part = Range{first, first + file.rows_in(group)}.within(rows);
    for (Index c = columns.begin; c < columns.end && !part.empty(); ++c) {
      const std::vector<double> values = file.numbers(group, layout.values[c]);
      std::copy_n(&values[part.begin - first], part.size(),
                  &panel->lines[c - columns.begin][part.begin - rows.begin]);
    }
  }
  return panel;
}

}  // namespace

std::unique_ptr<Panel> read_parquet_panel(const Comm& comm, const std::filesystem::path& path,
                                          const ReadOptions& options) {
  const Charge charge(Activity::io);
  try {
    ParquetFile file(path);
    // With neither names nor dates it is the published layout: one row an instrument.
    const TableLayout layout =
        choose_layout(file.columns(), options, Layout::instruments_by_time, file.name);
    if (!layout.own_dates.empty())
      throw InputError(file.name +
                       " has several date columns; join them on one, or save it as CSV");
    const auto read = layout.form == Layout::long_form ? read_long_parquet : read_wide_parquet;
    std::unique_ptr<Panel> panel = read(comm, file, layout, options.date_order);
    panel->hint = layout.hint;
    panel->description = "Parquet, " + layout.description;
    return panel;
  } catch (const parquet::ParquetException& error) {
    throw InputError(fmt::format("cannot read {} as Parquet; it may be truncated: {}",
                                 path.string(), error.what()));
  }
}

}  // namespace symnmf
