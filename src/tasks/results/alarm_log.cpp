#include "src/tasks/results/alarm_log.hpp"

#include <fmt/core.h>

#include <fstream>

#include "src/io/output/outputs.hpp"

namespace symnmf {

void AlarmLog::resume(const std::filesystem::path& folder) {
  const EarlierRun earlier(folder);
  if (earlier.command != "monitor") return;
  if (std::ranges::count(earlier.files, "alarms.csv") > 0) {
    std::ifstream in(folder / "alarms.csv");
    text.assign(std::istreambuf_iterator<char>(in), {});
    if (!text.ends_with('\n')) text += '\n';
  }
  add(Json::parse(std::ifstream(folder / "summary.json")).value("latest", Json::object()));
}

void AlarmLog::add(const Json& latest) {
  for (const Json& alarm : latest.value("details", Json::array())) {
    const std::string key = fmt::format("{},{},{},", csv_cell(latest.value("window_end", "")),
                                        alarm.value("measure", ""), alarm.value("kind", ""));
    if (text.find('\n' + key) == std::string::npos)
      text += key + csv_cell(alarm.value("detail", "")) + '\n';
  }
}

}  // namespace symnmf
