#include "src/io/hdf5/pandas_store.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <regex>
#include <set>

#include "src/core/log.hpp"
#include "src/io/dates.hpp"
#include "src/io/hdf5/hdf5.hpp"

namespace symnmf {
namespace {

std::string attribute_of(const H5Reader& file, const std::string& object, const char* name) {
  const std::vector<std::string> texts = file.attribute(object, name);
  return texts.empty() ? "" : texts[0];
}

/// pandas pickles an offset as text: its class on the second line, and its month or weekday as the
/// third argument.
std::string frequency_of_offset(const std::string& pickle) {
  static const std::map<std::string, std::string> frequencies{
      {"Minute", "min"}, {"Hour", "h"},     {"Day", "D"},        {"BusinessDay", "B"},
      {"Week", "W"},     {"MonthEnd", "M"}, {"QuarterEnd", "Q"}, {"YearEnd", "Y"}};
  static const std::regex offset(R"(\n(\w+)\np0\n\(I1\nI00\n(?:I(\d\d?)\n)?)");
  const std::string start = pickle.substr(0, 100);
  std::smatch parts;
  if (!std::regex_search(start, parts, offset)) return start.substr(0, start.find('\n'));
  if (!frequencies.contains(parts[1])) return parts[1];
  if (!parts[2].matched) return frequencies.at(parts[1]);
  const std::string ends = parts[1] == "Week" ? "-MON-TUE-WED-THU-FRI-SAT-SUN"
                                              : "-DEC-JAN-FEB-MAR-APR-MAY-JUN-JUL-AUG-SEP-OCT-NOV";
  return frequencies.at(parts[1]) + ends.substr(4 * std::stoul(parts[2]) % ends.size(), 4);
}

/// pandas keeps a frame's columns in blocks, one for each type.
class PandasFrame : public ArrayFile {
 public:
  PandasFrame(const std::filesystem::path& path, const std::string& group) : file_(path) {
    place = path.string() + ":" + group;
    description = "pandas frame " + group;
    is_frame = true;
    const std::string conversion = fmt::format(
        "convert it with pandas.read_hdf('{}', '{}').to_csv('table.csv')", path.string(), group);
    if (!file_.has(group + "/axis0") || !file_.has(group + "/axis1"))
      throw InputError(place + " is in pandas' table format, or has several levels of labels; " +
                       conversion);
    column_names = labels(group + "/axis0");
    names = labels(group + "/axis1");
    rows = std::ssize(names);
    cols = std::ssize(column_names);
    require_distinct(column_names, place);
    std::map<std::string, Index> numbers;
    for (const std::string& name : column_names) numbers.emplace(name, std::ssize(numbers));
    sources_.resize(cols, {-1, 0});
    for (std::string name;
         file_.has((name = fmt::format("{}/block{}", group, blocks_.size())) + "_items");) {
      const std::vector<std::string> items = labels(name + "_items");
      const H5Dataset& block = blocks_.emplace_back(file_.open(name + "_values"));
      if (!block.numeric || block.rows != rows || block.cols != std::ssize(items) ||
          !attribute_of(file_, name + "_values", "value_type").empty())
        throw InputError(fmt::format("{}: the columns {} are not numbers; {}", place,
                                     format_list(items), conversion));
      for (Index c = 0; c < block.cols; ++c) {
        if (numbers.contains(items[c])) sources_[numbers[items[c]]] = {std::ssize(blocks_) - 1, c};
      }
    }
    if (std::any_of(sources_.begin(), sources_.end(),
                    [](const auto& source) { return source[0] < 0; }))
      throw InputError(place + " lacks the values of some columns");
  }

  void read(Range r, Range c, View<float> host) const override { read_runs(r, c, host); }
  void read(Range r, Range c, View<double> host) const override { read_runs(r, c, host); }

 private:
  std::vector<std::string> labels(const std::string& name) const {
    const std::string kind = attribute_of(file_, name, "kind");
    const bool periods = attribute_of(file_, name, "index_class") == "period";
    if (periods || kind == "date") {
      const std::string frequency =
          periods ? frequency_of_offset(attribute_of(file_, name, "freq")) : "D";
      constexpr double days_from_year_1 = 719163;
      std::vector<std::string> texts;
      for (const double count : file_.open(name).values<double>())
        texts.push_back(
            period_end(std::llround(count - (periods ? 0 : days_from_year_1)), frequency, place));
      return texts;
    }
    if (!kind.starts_with("datetime64")) return file_.open(name).strings();
    // A zone that is not a plain name is pickled.
    std::string zone = attribute_of(file_, name, "tz");
    if (zone.find('\n') != std::string::npos || zone.ends_with('.')) zone.clear();
    const double unit = kind.ends_with("[s]")    ? 1e6
                        : kind.ends_with("[ms]") ? 1e3
                        : kind.ends_with("[us]") ? 1
                                                 : 1e-3;
    std::vector<std::string> texts;
    for (const double count : file_.open(name).values<double>()) {
      if (count < -9e18) throw InputError(place + " has a missing date (NaT)");
      texts.push_back(wall_clock(std::llround(count * unit), zone));
    }
    return texts;
  }

  template <class T>
  void read_runs(Range r, Range c, View<T> host) const {
    for (Index first = c.begin, end = first; first < c.end; first = end) {
      const auto [block, column] = sources_[first];
      while (end < c.end && sources_[end] == std::array{block, column + end - first}) ++end;
      blocks_[block].read(r, {column, column + end - first},
                          host.columns(Range{first, end}.shifted(-c.begin)));
    }
  }

  H5Reader file_;
  std::vector<H5Dataset> blocks_;
  std::vector<std::array<Index, 2>> sources_;  ///< each column's block, and its place there
};

}  // namespace

std::unique_ptr<ArrayFile> open_pandas_store(const InputFile& source) {
  const H5Reader file(source.path);
  if (file.attribute("/", "PYTABLES_FORMAT_VERSION").empty() && source.dataset.empty() &&
      (file.has("/S") || file.has("/returns")))
    return {};
  std::set<std::string> frames;
  for (const std::string& name :
       source.dataset.empty() ? file.datasets() : std::vector{source.dataset + "/"}) {
    const std::string group = name.substr(0, name.rfind('/'));
    if (!group.empty() && !attribute_of(file, group, "pandas_type").empty()) frames.insert(group);
  }
  if (frames.size() > 1) {
    throw InputError(fmt::format("{0} holds several frames: {1}. Name one as {0}:/name",
                                 source.path.string(),
                                 format_list({frames.begin(), frames.end()})));
  }
  return frames.empty() ? nullptr : std::make_unique<PandasFrame>(source.path, *frames.begin());
}

}  // namespace symnmf
