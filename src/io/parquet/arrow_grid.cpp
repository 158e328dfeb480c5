// Parquet and Feather. A batch is a group of rows, whose columns are decoded only when they are
// read, so that a rank never holds the whole table.

#include <arrow/array.h>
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

#include <map>
#include <nlohmann/json.hpp>
#include <numeric>

#include "src/io/arrays/array_file.hpp"
#include "src/io/dates.hpp"
#include "src/io/schema/headings.hpp"
#include "src/io/source/folder.hpp"
#include "src/io/table/grid.hpp"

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

/// An open file.
struct Part {
  std::shared_ptr<arrow::Schema> schema;
  std::vector<Index> rows;  ///< of each group
  std::function<arrow::ArrayVector(int group, int field)> read;
};

Part open_part(const std::filesystem::path& file) {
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

class ArrowGrid : public Grid, Batch {
 public:
  explicit ArrowGrid(const std::filesystem::path& path) : path_(path), files_{path} {
    name = path;
    usual_layout = Layout::instruments_by_time;  // as the published code writes it
    if (is_directory(path)) files_ = arrow_files_under(path);
    format = InputFile(files_.at(0)).format == InputFile::Format::feather ? "Feather" : "Parquet";
    for_parts([&] {
      if (!headings) describe();
      size += static_cast<double>(std::accumulate(part_.rows.begin(), part_.rows.end(), Index{0}));
      return true;
    });
  }

  void for_batches(const std::function<bool(const Batch&)>& visit) override {
    // A visitor may walk the rows again, as to explain an error, and must then not go on.
    first_line_ = 1;
    for_parts([&] {
      for (group_ = 0; group_ < std::ssize(part_.rows); first_line_ += part_.rows[group_++]) {
        decoded_.assign(width(0), {});
        if (rows() > 0 && !visit(*this)) return false;
      }
      return true;
    });
  }

 private:
  struct Decoded {
    std::vector<double> numbers;
    std::vector<std::string> texts;
  };

  void for_parts(const std::function<bool()>& visit) {
    const Charge charge(Activity::io);
    try {
      for (const std::filesystem::path& file : files_) {
        if (files_.size() > 1 || !part_.read) part_ = open_part(file);
        if (schema_ && part_.schema->field_names() != schema_->field_names())
          throw InputError(
              fmt::format("{} has other columns than {}", file.string(), files_[0].string()));
        of_folders_.clear();
        for (const std::string level : file.parent_path().lexically_relative(path_)) {
          if (const std::size_t equals = level.find('='); equals != std::string::npos)
            of_folders_[level.substr(0, equals)] =
                arrow::util::UriUnescape(level.substr(equals + 1));
        }
        if (file != path_) of_folders_[std::string(file_heading)] = stem_of(file);
        if (!visit()) return;
      }
    } catch (const parquet::ParquetException& error) {
      throw InputError(fmt::format("cannot read {} as Parquet or Feather; it may be truncated: {}",
                                   name, error.what()));
    }
  }

  /// pandas stores its index last. Here it comes first, and key=value folders come last.
  void describe() {
    schema_ = part_.schema;
    const nlohmann::json index = recorded(schema_->metadata(), "pandas", "index_columns");
    fields_.resize(schema_->num_fields());
    std::iota(fields_.begin(), fields_.end(), 0);
    const auto is_index = [&](int c) {
      return std::count(index.begin(), index.end(), schema_->field(c)->name()) > 0;
    };
    index_columns =
        std::stable_partition(fields_.begin(), fields_.end(), is_index) - fields_.begin();
    std::vector<std::string>& names = headings.emplace().emplace_back();
    for (const int c : fields_) {
      const arrow::Field& field = *schema_->field(c);
      if (arrow::is_nested(field.type()->id()))
        throw InputError(fmt::format("{}: the column {} is nested", name, field.name()));
      names.push_back(field.name().starts_with("__index_level_") ? "" : field.name());
    }
    for (const auto& [key, value] : of_folders_) names.push_back(key);
  }

  Index rows() const override { return part_.rows[group_]; }
  Index width(Index) const override { return std::ssize(headings->front()); }
  Index line(Index row) const override { return first_line_ + row; }
  bool holds_reals(Index column) const override {
    return column >= index_columns && column < std::ssize(fields_) &&
           arrow::is_floating(schema_->field(fields_[column])->type()->id());
  }

  Cell cell(Index row, Index column) const override {
    if (column >= std::ssize(fields_)) {
      const auto found =
          column < width(0) ? of_folders_.find(headings->front()[column]) : of_folders_.end();
      return found == of_folders_.end() ? Cell() : Cell{found->second};
    }
    const Decoded& values = decoded(column);
    return values.texts.empty() ? Cell{{}, values.numbers[row]} : Cell{trimmed(values.texts[row])};
  }

  void load(std::span<const Index> columns) const override {
    for (Decoded& earlier : decoded_) earlier.numbers = std::vector<double>();
    for (const Index column : columns) cell(0, column);
  }

  const Decoded& decoded(Index column) const {
    Decoded& values = decoded_[column];
    if (!values.numbers.empty() || !values.texts.empty()) return values;
    const std::string frequency = frequency_of(*schema_->field(fields_[column]));
    for (const auto& array : part_.read(group_, fields_[column])) {
      if (append_as<arrow::DoubleType>(*array, values.numbers) ||
          append_as<arrow::FloatType>(*array, values.numbers) ||
          append_as<arrow::Int32Type>(*array, values.numbers) ||
          (frequency.empty() && append_as<arrow::Int64Type>(*array, values.numbers)))
        continue;
      for (Index i = 0; i < array->length(); ++i)
        values.texts.push_back(text_at(*array, i, frequency));
    }
    if (std::max(std::ssize(values.numbers), std::ssize(values.texts)) != rows())
      throw InputError(name + " has columns of unequal length");
    return values;
  }

  std::string text_at(const arrow::Array& array, Index i, const std::string& frequency) const {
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

  std::filesystem::path path_;
  std::vector<std::filesystem::path> files_;
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<int> fields_;  ///< of the schema, for each column
  // Of the present batch.
  Part part_;
  std::map<std::string, std::string> of_folders_;
  int group_ = 0;
  Index first_line_ = 1;
  mutable std::vector<Decoded> decoded_;
  mutable std::string clock_zone_;
  mutable std::unordered_map<Index, std::string> clock_texts_;  ///< in that zone
};

}  // namespace

std::unique_ptr<Grid> arrow_grid(const std::filesystem::path& path) {
  return std::make_unique<ArrowGrid>(path);
}

}  // namespace symnmf
