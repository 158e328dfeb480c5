#include "symnmf/io/panel.hpp"

#include <fmt/core.h>

#include "src/io/table/table_panel.hpp"
#include "symnmf/core/error.hpp"
#include "symnmf/io/array_file.hpp"

namespace symnmf {
namespace {

/// A binary array, read from the file block by block.
class ArrayPanel : public Panel {
 public:
  ArrayPanel(const Source& source, const ReadOptions& options)
      : file_(open_array(source, {"/returns", "/prices"})),
        by_time_(rows_are_times(source, options.layout)) {
    instruments = by_time_ ? file_->cols : file_->rows;
    observations = by_time_ ? file_->rows : file_->cols;
    names = std::move(file_->names);
    groups = std::move(file_->groups);
    require_length("/instruments", std::ssize(names), instruments);
    require_length("/labels", std::ssize(groups), instruments);
    require_length("/dates", std::ssize(file_->dates), observations);
    calendar = read_calendar(file_->dates, options.date_order, source.path.string() + ":/dates");
    if (file_->place.ends_with("/returns")) hint = Values::returns;
    if (file_->place.ends_with("/prices")) hint = Values::prices;
    description =
        file_->description + (by_time_ ? ", one column an instrument" : ", one row an instrument");
  }

  void read(Range rows, View<double> host) const override {
    if (!by_time_) return file_->read(rows, {0, observations}, host);
    std::vector<double> turned(host.size());
    file_->read({0, observations}, rows,
                View<double>{turned.data(), host.cols, host.rows, host.rows});
    for (Index i = 0; i < host.rows; ++i) {
      for (Index t = 0; t < host.cols; ++t) host(i, t) = turned[t * host.rows + i];
    }
  }

 private:
  bool rows_are_times(const Source& source, Layout layout) const {
    if (layout == Layout::long_form)
      throw InputError("--layout long is for text tables and Parquet");
    if (layout != Layout::automatic) return layout == Layout::time_by_instruments;
    const bool named_across =
        std::ssize(file_->names) == file_->cols || std::ssize(file_->dates) == file_->rows;
    const bool named_down =
        std::ssize(file_->names) == file_->rows || std::ssize(file_->dates) == file_->cols;
    if (named_down || named_across) return !named_down;
    if (!source.dataset.empty() || file_->place.ends_with("/returns") ||
        file_->place.ends_with("/prices"))
      return false;
    throw InputError(fmt::format(
        "{} is {} x {} with no names or dates, so its rows could be days or instruments; give "
        "--layout time-by-instruments or --layout instruments-by-time",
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

}  // namespace

std::unique_ptr<Panel> open_panel(const Comm& comm, const std::string& source_text,
                                  const ReadOptions& options) {
  std::unique_ptr<Panel> panel;
  comm.agree([&] {
    const Source source(source_text);
    const bool described_dat =
        source.format == Source::Format::dat && std::filesystem::exists(source_text + ".meta.json");
    if (described_dat || source.format == Source::Format::matrix_market) {
      throw InputError(source_text + " is a matrix, not prices or returns; use `symnmf factor`");
    }
    if (source.format == Source::Format::text || source.format == Source::Format::dat) {
      panel = read_text_panel(comm, source.path, options);
    } else if (source.format == Source::Format::parquet) {
      panel = read_parquet_panel(comm, source.path, options);
    } else {
      panel = std::make_unique<ArrayPanel>(source, options);
    }
    if (panel->instruments < 1 || panel->instruments > most_instruments ||
        panel->observations > most_observations) {
      throw InputError(fmt::format(
          "{} has {} instruments and {} observations; the limits are 1 to {} and {}", source_text,
          panel->instruments, panel->observations, most_instruments, most_observations));
    }
    require_distinct(panel->names, source_text);
  });
  return panel;
}

}  // namespace symnmf
