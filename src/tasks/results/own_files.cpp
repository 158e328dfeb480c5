#include "src/tasks/results/own_files.hpp"

#include <fmt/core.h>

#include <fstream>

#include "src/core/log.hpp"
#include "src/core/phrase.hpp"
#include "src/io/arrays/array_file.hpp"
#include "src/io/hdf5/hdf5.hpp"
#include "src/tasks/results/findings.hpp"

namespace symnmf {

namespace fs = std::filesystem;

namespace {

struct OutputTable {
  const char* name;
  std::string_view commands;
  /// If set, the table is written only where this option is on.
  const char* option = nullptr;
  /// A summary without `files` has this field if its run wrote the table.
  const char* field = "command";
  /// If set, the table is left out where this field is over most_rows_as_text.
  const char* rows = nullptr;
};

constexpr std::string_view clusterings = "cluster factor risk";
constexpr std::string_view of_series = "cluster risk assign monitor pca regress";
constexpr auto output_tables = std::to_array<OutputTable>({
    {"labels.csv", "cluster factor risk assign"},
    {"labels.csv", "regress", nullptr, "newly_assigned"},
    {"members.csv", "cluster factor risk assign", nullptr, "flags"},
    {"closeness.csv", clusterings, nullptr, "flags", "n"},
    {"loadings.csv", clusterings, nullptr, "command", "n"},
    {"clusters.csv", clusterings},
    {"cluster_profiles.csv", clusterings, nullptr, "cluster_names"},
    {"tree.csv", "cluster factor risk nmf", "hierarchy"},
    {"splits.csv", of_series, nullptr, "traffic"},
    {"bad_prints.csv", of_series, nullptr, "files"},
    {"signals.csv", "monitor"},
    {"episodes.csv", "monitor"},
    {"moves.csv", "monitor"},
    {"co_crashes.csv", "monitor"},
    {"events.csv", "monitor", nullptr, "events"},
    {"alarms.csv", "monitor", nullptr, "files"},
    {"components.csv", "pca", nullptr, "command", "n"},
    {"exposures.csv", "risk regress"},
    {"factor_covariance.csv", "risk"},
    {"risk_by_position.csv", "risk", "portfolio"},
    {"risk_by_cluster.csv", "risk", "portfolio"},
    {"worst_days.csv", "risk", "portfolio", "files"},
    {"risk_by_factor.csv", "risk", "portfolio", "files"},
    {"risk_by_position.csv", "portfolio"},
    {"risk_by_cluster.csv", "portfolio"},
    {"worst_days.csv", "portfolio"},
    {"risk_by_factor.csv", "portfolio"},
    {"risk_by_group.csv", "risk portfolio", "group_by"},
    {"scenarios.csv", "risk portfolio", "scenario"},
    {"scenarios.csv", "risk portfolio", "shock"},
    {"backtest_days.csv", "risk", "backtest", "files"},
    {"backtest.csv", "risk", "backtest", "files"},
    {"row_factors.csv", "nmf svd", nullptr, "command", "rows"},
    {"column_factors.csv", "nmf svd", nullptr, "command", "columns"},
});

bool applies(const OutputTable& table, const std::string& command, const Json& options) {
  if (fmt::format(" {} ", table.commands).find(" " + command + " ") == std::string::npos)
    return false;
  const Json value = table.option == nullptr ? Json(true) : options.value(table.option, Json(""));
  return value != false && value != Json("");
}

/// Null unless a run wrote it.
Json summary_in(const fs::path& file) {
  if (!is_regular_file(file)) return {};
  Json summary = Json::parse(std::ifstream(file), nullptr, false);
  const bool ours = summary.contains("format_version") && summary.contains("provenance") &&
                    summary.value("command", Json()).is_string();
  return ours ? summary : Json();
}

/// A report and its figures are known by a mark, since they are made after the summary.
bool has_mark(const fs::path& file, std::string_view mark) {
  if (!is_regular_file(file) || file_size(file) > 1 << 27) return false;
  std::ifstream in(file, std::ios::binary);
  return std::string(std::istreambuf_iterator<char>(in), {}).find(mark) != std::string::npos;
}

}  // namespace

std::vector<std::string> files_to_write(const std::string& command, const Json& options) {
  std::vector<std::string> names{"result.h5", "summary.json"};
  for (const OutputTable& table : output_tables) {
    if (applies(table, command, options)) names.emplace_back(table.name);
  }
  return names;
}

std::vector<std::string> files_written(const Json& summary) {
  std::vector<std::string> names;
  if (summary.contains("files")) {
    for (const Json& name : summary["files"]) {
      if (name.is_string() && !fs::path(name.get<std::string>()).has_parent_path())
        names.push_back(name);
    }
    return names;
  }
  names = {"result.h5"};
  for (const OutputTable& table : output_tables) {
    if (applies(table, summary["command"], summary.value("options", Json::object())) &&
        summary.contains(table.field) &&
        (table.rows == nullptr || summary.value(table.rows, Json(0)) <= most_rows_as_text))
      names.emplace_back(table.name);
  }
  names.emplace_back("summary.json");
  return names;
}

EarlierRun::EarlierRun(fs::path folder) : folder_(std::move(folder)) {
  if (has_mark(folder_ / "report.html", R"(<meta charset="utf-8"><meta name="format_version")"))
    files.emplace_back("report.html");
  std::error_code absent;
  for (const fs::path& figure : fs::directory_iterator(folder_ / "figures", absent)) {
    if (has_mark(figure, "symnmf, format_version")) files.push_back("figures" / figure.filename());
  }
  // A run that was killed while its files took their names has left its summary under a temporary
  // one. Those that it had renamed are its own.
  for (const fs::path& path : fs::directory_iterator(folder_, absent)) {
    if (path.extension() != ".partial" || path.stem().stem() != ".summary.json") continue;
    const Json staged = summary_in(path);
    if (staged.is_null()) continue;
    for (const std::string& name : files_written(staged)) {
      if (!exists(folder_ / fmt::format(".{}{}.partial", name, path.stem().extension().string())))
        files.push_back(name);
    }
  }
  if (const Json summary = summary_in(folder_ / "summary.json"); !summary.is_null()) {
    command = summary["command"];
    std::erase_if(command, [](char c) { return c < 'a' || c > 'z'; });
    std::ranges::copy(files_written(summary), std::back_inserter(files));
  }
  std::erase_if(files, [&](const std::string& name) { return !is_regular_file(folder_ / name); });
}

void EarlierRun::require_room_for(const std::vector<std::string>& names) const {
  std::vector<std::string> in_the_way;
  std::error_code reported_on_writing;
  for (const std::string& name : names) {
    if (exists(symlink_status(folder_ / name, reported_on_writing)) &&
        std::ranges::count(files, name) == 0)
      in_the_way.push_back(name);
  }
  if (in_the_way.empty()) return;
  throw InputError(
      phrase("{} holds {}, which no earlier run wrote and this one would replace; move what is in "
             "the way, or name another folder with <--output>",
             folder_.string(), format_list(in_the_way)));
}

void EarlierRun::move_to(const fs::path& subfolder) const {
  create_directory(subfolder);
  for (const std::string& name : files) {
    create_directory((subfolder / name).parent_path());
    if (exists(folder_ / name)) fs::rename(folder_ / name, subfolder / name);
  }
}

void require_room_for_array(const fs::path& file) {
  std::error_code reported_on_writing;
  if (!is_regular_file(file, reported_on_writing) || fs::is_empty(file)) return;
  if (is_hdf5_with(file, "/made_by")) return;
  throw InputError(
      phrase("{} exists, and neither `matrix` nor `generate` wrote it; move it, or name another "
             "file with <--output>",
             file.string()));
}

void refuse_to_replace(const std::vector<std::string>& read, const std::vector<fs::path>& targets,
                       const char* kind) {
  std::vector<fs::path> sources;
  for (const std::string& text : read) {
    if (text.empty() || text.starts_with("planted:")) continue;
    if (fs::is_directory(text)) {
      sources.insert(sources.end(), fs::directory_iterator(text), {});
    } else {
      sources.push_back(fs::exists(text) ? fs::path(text) : InputFile(text).path);
    }
  }
  for (const fs::path& source : sources) {
    for (const fs::path& target : targets) {
      std::error_code absent;
      if (!fs::equivalent(source, target, absent)) continue;
      throw InputError(phrase(
          "{} is the input, and would be replaced by the results; name another {} with <--output>",
          source.string(), kind));
    }
  }
}

}  // namespace symnmf
