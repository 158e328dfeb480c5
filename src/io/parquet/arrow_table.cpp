#include "src/io/parquet/arrow_table.hpp"

#include <arrow/chunked_array.h>
#include <arrow/io/file.h>
#include <arrow/ipc/feather.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/table.h>
#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>
#include <arrow/util/uri.h>
#include <fmt/core.h>
#include <parquet/arrow/reader.h>
#include <parquet/exception.h>
#include <parquet/file_reader.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "src/io/arrays/array_file.hpp"
#include "src/io/source/folder.hpp"
#include "src/io/table/cells.hpp"

namespace symnmf {
namespace {

template <class T>
T value_or_throw(arrow::Result<T> result) {
  PARQUET_THROW_NOT_OK(result.status());
  return std::move(result).ValueUnsafe();
}

/// Null if it is of another type. A dynamic_cast would take most of the reading time.
template <class Typed>
const Typed* array_of(const arrow::Array& array) {
  return array.type_id() == Typed::TypeClass::type_id ? static_cast<const Typed*>(&array) : nullptr;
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

/// A key of the JSON object that some metadata holds, or null.
nlohmann::json recorded(const std::shared_ptr<const arrow::KeyValueMetadata>& metadata,
                        const char* entry, const char* key) {
  const auto all =
      nlohmann::json::parse(metadata ? metadata->Get(entry).ValueOr("") : "", nullptr, false);
  return all.contains(key) ? all[key] : nlohmann::json();
}

/// Of a pandas PeriodIndex, or nothing.
std::string frequency_of(const arrow::Field& field) {
  const nlohmann::json frequency = recorded(field.metadata(), "ARROW:extension:metadata", "freq");
  return frequency.is_string() ? frequency.get<std::string>() : "";
}

/// Feather's first version, which is no Arrow file, and is read whole.
std::shared_ptr<arrow::Table> first_feather(const std::shared_ptr<arrow::io::ReadableFile>& input) {
  std::shared_ptr<arrow::Table> table;
  if (value_or_throw(input->ReadAt(0, 4))->ToString() != "FEA1") return table;
  PARQUET_THROW_NOT_OK(value_or_throw(arrow::ipc::feather::Reader::Open(input))->Read(&table));
  PARQUET_THROW_NOT_OK(table->ValidateFull());
  return table;
}

}  // namespace

ArrowTable::Part ArrowTable::open_part(const std::filesystem::path& file) {
  const auto input = value_or_throw(arrow::io::ReadableFile::Open(file));
  if (const std::shared_ptr<arrow::Table> table = first_feather(input))
    return {table->schema(), {table->num_rows()}, [=](int, int field) {
              return table->column(field)->chunks();
            }};
  Part part;
  if (InputFile(file).format == InputFile::Format::feather) {
    const auto reader = value_or_throw(arrow::ipc::RecordBatchFileReader::Open(input));
    const auto latest =
        std::make_shared<std::pair<int, std::shared_ptr<arrow::RecordBatch>>>(-1, nullptr);
    const auto batch = [=](int group) {
      if (latest->first == group) return latest->second;
      *latest = {group, value_or_throw(reader->ReadRecordBatch(group))};
      PARQUET_THROW_NOT_OK(latest->second->ValidateFull());
      return latest->second;
    };
    part.schema = reader->schema();
    const auto size = static_cast<double>(std::filesystem::file_size(file));
    require_modest(
        static_cast<double>(value_or_throw(reader->CountRows()) * part.schema->num_fields()), size,
        size, file);
    for (int group = 0; group < reader->num_record_batches(); ++group)
      part.rows.push_back(batch(group)->num_rows());
    part.read = [=](int group, int field) {
      return arrow::ArrayVector{batch(group)->column(field)};
    };
    return part;
  }
  const std::shared_ptr reader =
      value_or_throw(parquet::arrow::OpenFile(input, arrow::default_memory_pool()));
  PARQUET_THROW_NOT_OK(reader->GetSchema(&part.schema));
  for (int group = 0; group < reader->num_row_groups(); ++group)
    part.rows.push_back(reader->parquet_reader()->metadata()->RowGroup(group)->num_rows());
  part.read = [=](int group, int field) {
    std::shared_ptr<arrow::ChunkedArray> values;
    PARQUET_THROW_NOT_OK(reader->RowGroup(group)->Column(field)->Read(&values));
    return values->chunks();
  };
  return part;
}

ArrowTable::ArrowTable(const std::filesystem::path& path) : name(path), files_{path} {
  if (is_directory(path)) files_ = arrow_files_under(path);
  format = InputFile(files_.at(0)).format == InputFile::Format::feather ? "Feather" : "Parquet";
  schema_ = part(0).schema;
  for (std::size_t file = 0; file < files_.size(); ++file) {
    if (part(file).schema->field_names() != schema_->field_names())
      throw InputError(
          fmt::format("{} has other columns than {}", files_[file].string(), files_[0].string()));
    for (int group = 0; group < std::ssize(part(file).rows); ++group) {
      if (part(file).rows[group] > 0)
        rows += groups_.emplace_back(Group{file, group, part(file).rows[group]}).rows;
    }
  }
  if (rows == 0) throw InputError(name + " is empty");
  const nlohmann::json index = recorded(schema_->metadata(), "pandas", "index_columns");
  for (int c = 0; c < schema_->num_fields(); ++c)
    columns.push_back(
        describe(c, std::count(index.begin(), index.end(), schema_->field(c)->name()) > 0));
  if (is_directory(path)) add_columns_of_folders(path);
}

// Without such folders or a column of text, files of fields are one a ticker.
void ArrowTable::add_columns_of_folders(const std::filesystem::path& folder) {
  Dictionary keys;
  for (std::size_t file = 0; file < files_.size(); ++file) {
    for (const std::string level : files_[file].parent_path().lexically_relative(folder)) {
      const std::size_t equals = level.find('=');
      if (equals == std::string::npos) continue;
      const Index key = keys.number(level.substr(0, equals));
      constants_.resize(keys.texts.size(), std::vector<std::string>(files_.size()));
      constants_[key][file] = arrow::util::UriUnescape(level.substr(equals + 1));
    }
  }
  const auto some = [&](const auto& test) {
    return std::any_of(columns.begin(), columns.end(), test);
  };
  if (keys.texts.empty() && some([](const Column& c) { return names_a_field(c.name); }) &&
      !some(
          [](const Column& c) { return c.kind == Column::Kind::text || names_a_ticker(c.name); })) {
    keys.number("ticker");
    std::transform(files_.begin(), files_.end(), std::back_inserter(constants_.emplace_back()),
                   stem_of);
  }
  for (std::size_t key = 0; key < constants_.size(); ++key) {
    const bool counted = names_part_of_a_date(keys.texts[key]);
    columns.push_back({keys.texts[key], looks_like_date(constants_[key][0]) ? Column::Kind::date
                                        : counted                           ? Column::Kind::counter
                                                                            : Column::Kind::text});
  }
}

const ArrowTable::Part& ArrowTable::part(std::size_t file) {
  if (!open_.second.read || open_.first != file) open_ = {file, open_part(files_[file])};
  return open_.second;
}

arrow::ArrayVector ArrowTable::chunks(int group, Index column) {
  arrow::ArrayVector arrays =
      part(groups_[group].file).read(groups_[group].number, static_cast<int>(column));
  Index length = 0;
  for (const auto& array : arrays) length += array->length();
  if (length != rows_in(group)) throw InputError(name + " has columns of unequal length");
  return arrays;
}

Column ArrowTable::describe(Index column, bool is_index) {
  const arrow::Field& field = *schema_->field(static_cast<int>(column));
  const arrow::Type::type type = field.type()->id();
  if (arrow::is_nested(type))
    throw InputError(fmt::format("{}: the column {} is nested", name, field.name()));
  Column result{.name = field.name(), .fractional = arrow::is_floating(type), .is_index = is_index};
  result.is_time_of_day = type == arrow::Type::TIME32 || type == arrow::Type::TIME64;
  const bool numeric =
      arrow::is_numeric(type) || arrow::is_decimal(type) || type == arrow::Type::NA;
  // yyyymmdd is taken for a date only where a price or a volume does not stand.
  if (numeric && !is_index && frequency_of(field).empty() && !names_a_date(field.name()))
    return result;
  const std::vector<std::string> cells = texts(0, column);
  const auto first =
      std::find_if(cells.begin(), cells.end(), [](const auto& cell) { return !cell.empty(); });
  if (first != cells.end())
    result.kind = looks_like_date(*first) ? Column::Kind::date
                  : numeric               ? Column::Kind::number
                                          : Column::Kind::text;
  return result;
}

std::vector<double> ArrowTable::numbers(int group, Index column) {
  std::vector<double> values;
  for (const auto& array :
       column < schema_->num_fields() ? chunks(group, column) : arrow::ArrayVector()) {
    if (append_as<arrow::DoubleType>(*array, values) ||
        append_as<arrow::FloatType>(*array, values) ||
        append_as<arrow::Int64Type>(*array, values) || append_as<arrow::Int32Type>(*array, values))
      continue;
    for (Index i = 0; i < array->length(); ++i) {
      const std::string text = text_at(*array, i, "");
      const auto value = read_number(text, false);
      if (!value)
        throw InputError(
            fmt::format("{}, column {}: '{}' is not a number", name, columns[column].name, text));
      values.push_back(*value);
    }
  }
  if (values.empty())
    throw InputError(
        fmt::format("{}: {} names folders, and holds no values", name, columns[column].name));
  return values;
}

std::vector<std::string> ArrowTable::texts(int group, Index column) {
  std::vector<std::string> cells;
  if (column >= schema_->num_fields()) {
    cells.assign(rows_in(group), constants_[column - schema_->num_fields()][groups_[group].file]);
    return cells;
  }
  const std::string frequency = frequency_of(*schema_->field(static_cast<int>(column)));
  for (const auto& array : chunks(group, column)) {
    for (Index i = 0; i < array->length(); ++i) cells.push_back(text_at(*array, i, frequency));
  }
  return cells;
}

std::string ArrowTable::text_at(const arrow::Array& array, Index i, const std::string& frequency) {
  if (array.IsNull(i)) return "";
  if (const auto* plain = array_of<arrow::StringArray>(array)) return plain->GetString(i);
  if (const auto* large = array_of<arrow::LargeStringArray>(array)) return large->GetString(i);
  if (const auto* coded = array_of<arrow::DictionaryArray>(array))
    return text_at(*coded->dictionary(), coded->GetValueIndex(i), frequency);
  if (const auto* whole = array_of<arrow::Int64Array>(array))
    return frequency.empty() ? std::to_string(whole->Value(i))
                             : period_end(whole->Value(i), frequency, name);
  const auto* times = array_of<arrow::TimestampArray>(array);
  if (times == nullptr) return value_or_throw(array.GetScalar(i))->ToString();
  const auto& type = static_cast<const arrow::TimestampType&>(*times->type());
  constexpr std::array<Index, 3> microseconds_in{1'000'000, 1000, 1};
  const Index time = type.unit() == arrow::TimeUnit::NANO
                         ? times->Value(i) / 1000
                         : times->Value(i) * microseconds_in[type.unit()];
  if (std::exchange(clock_zone_, type.timezone()) != type.timezone()) clock_texts_.clear();
  const auto [entry, added] = clock_texts_.try_emplace(time);
  if (added) entry->second = wall_clock(time, type.timezone());
  return entry->second;
}

}  // namespace symnmf
