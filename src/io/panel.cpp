#include "src/io/panel.hpp"

#include <fmt/core.h>

#include "src/comm/sameness.hpp"
#include "src/core/phrase.hpp"
#include "src/io/arrays/array_file.hpp"
#include "src/io/source/folder.hpp"
#include "src/io/table/cells.hpp"
#include "src/io/table/grid.hpp"
#include "src/io/table/table_panel.hpp"

namespace symnmf {
namespace {

/// A binary array, read from the file block by block.
class ArrayPanel : public Panel {
 public:
  ArrayPanel(const InputFile& source, const ReadOptions& options)
      : file_(open_bare_array(source, {"/returns", "/prices"})),
        by_time_(rows_are_times(source, options.layout)) {
    instruments = by_time_ ? file_->cols : file_->rows;
    observations = by_time_ ? file_->rows : file_->cols;
    if (file_->is_frame) {
      file_->dates = by_time_ ? file_->names : file_->column_names;
      if (by_time_) file_->names = file_->column_names;
      if (!file_->dates.empty() && kind_of(file_->dates[0]) == CellKind::text) file_->dates.clear();
    }
    names = std::move(file_->names);
    stored_names = file_->stored_names;
    labels = file_->stored_labels;
    is_fp32 = file_->is_fp32;
    require_length("/instruments", stored_names.size + std::ssize(names), instruments);
    require_length("/labels", labels.size, instruments);
    require_length("/dates", std::ssize(file_->dates), observations);
    calendar = read_calendar(file_->dates, options.date_order, source.path.string() + ":/dates");
    if (file_->place.ends_with("/returns")) hint = Values::returns;
    if (file_->place.ends_with("/prices")) hint = Values::prices;
    description =
        file_->description + (by_time_ ? ", one column an instrument" : ", one row an instrument");
  }

  void read(Range rows, View<double> host) const override { read_as(rows, host); }
  void read(Range rows, View<float> host) const override { read_as(rows, host); }

 private:
  template <class T>
  void read_as(Range rows, View<T> host) const {
    if (!by_time_) return file_->read(rows, {0, observations}, host);
    std::vector<T> turned(host.size());
    file_->read({0, observations}, rows, View<T>{turned.data(), host.cols, host.rows, host.rows});
    for (Index i = 0; i < host.rows; ++i) {
      for (Index t = 0; t < host.cols; ++t) host(i, t) = turned[t * host.rows + i];
    }
  }

  bool rows_are_times(const InputFile& source, Layout layout) const {
    if (layout == Layout::long_form)
      throw InputError(phrase("<--layout long> is for text tables and Parquet"));
    if (layout != Layout::automatic) return layout == Layout::time_by_instruments;
    if (file_->is_frame)
      return file_->column_names.empty() || !looks_like_date(file_->column_names[0]) ||
             (!file_->names.empty() && looks_like_date(file_->names[0]));
    const bool named_across =
        file_->stored_names.size == file_->cols || std::ssize(file_->dates) == file_->rows;
    const bool named_down =
        file_->stored_names.size == file_->rows || std::ssize(file_->dates) == file_->cols;
    if (named_down || named_across) return !named_down;
    if (!source.dataset.empty() || file_->place.ends_with("/returns") ||
        file_->place.ends_with("/prices"))
      return false;
    throw InputError(
        phrase("{} is {} x {} with no names or dates, so its rows could be days or instruments; "
               "give <--layout time-by-instruments> or <--layout instruments-by-time>",
               file_->place, file_->rows, file_->cols));
  }

  void require_length(const char* name, Index found, Index expected) const {
    if (found == 0 || found == expected) return;
    throw InputError(fmt::format("{}: {} has {} entries where {} are expected", file_->place, name,
                                 found, expected));
  }

  std::unique_ptr<ArrayFile> file_;
  bool by_time_;
};

std::unique_ptr<Panel> read_alone(const Comm& comm, const std::string& text,
                                  const ReadOptions& options) {
  std::error_code reported_on_reading;
  if (lent_table(text) == nullptr && std::filesystem::is_directory(text, reported_on_reading)) {
    if (arrow_files_under(text).empty())
      throw InputError(
          text + " is a folder without tables: .csv, .tsv, .txt, .xlsx, .parquet or .feather");
    return read_table_panel(comm, arrow_grid(text), options);
  }
  using Format = InputFile::Format;
  const InputFile source(text, options.encoding);
  if (source.format == Format::matrix_market || source.format == Format::spz ||
      (source.format == Format::dat && std::filesystem::exists(text + ".meta.json")))
    throw InputError(text + phrase(" is a matrix, not prices or returns; use <symnmf factor>"));
  if (source.is_table() || source.format == Format::dat)
    return read_table_panel(comm, open_grid(source), options);
  if (!options.where.empty())
    throw InputError(phrase("<--where> is for text tables, Parquet and Feather"));
  return std::make_unique<ArrayPanel>(source, options);
}

}  // namespace

Names Panel::take_names(const Comm& comm, const std::string& source) {
  const Partition rows = comm.partition(instruments);
  Names own(rows, std::exchange(names, {}));
  comm.agree([&] {
    if (stored_names.size > 0) own = Names::from_own(rows, stored_names.read(rows.mine()));
  });
  require_distinct(comm, own, source);
  return own;
}

std::vector<int> Panel::own_groups(const Comm& comm) const {
  std::vector<std::string> own;
  comm.agree([&] { own = labels.read(comm.partition(instruments).mine()); });
  return number_groups(comm, own);
}

std::unique_ptr<Panel> open_panel(const Comm& comm, const std::string& source_text,
                                  const ReadOptions& options) {
  std::vector<TableSource> files;
  comm.agree([&] {
    if (lent_table(source_text) == nullptr) files = tables_under(source_text, options.encoding);
  });
  Sameness()
      .add(std::to_string(files.size()))
      .require(comm, "the ranks see different files in " + source_text);
  std::unique_ptr<Panel> panel =
      files.empty() ? nullptr : read_folder_panel(comm, source_text, files, options);
  comm.agree([&] {
    if (!panel) panel = read_alone(comm, source_text, options);
    if (!options.where.empty() && panel->instruments * panel->observations == 0)
      throw InputError(source_text + phrase(": no row is as <--where> asks"));
    if (panel->instruments < 1 || panel->instruments > most_instruments ||
        panel->observations > most_observations) {
      throw InputError(fmt::format(
          "{} has {} instruments and {} observations; the limits are 1 to {} and {}", source_text,
          panel->instruments, panel->observations, most_instruments, most_observations));
    }
  });
  return panel;
}

}  // namespace symnmf
