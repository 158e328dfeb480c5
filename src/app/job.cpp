#include "src/app/job.hpp"

#include <fmt/core.h>

#include <charconv>
#include <csignal>
#include <map>

#include "symnmf/core/error.hpp"
#include "symnmf/core/log.hpp"

namespace symnmf::app {
namespace {

volatile std::sig_atomic_t stop_signal = 0;

}  // namespace

void Job::say(const std::string& text) const {
  if (comm.root() && !options.quiet) fmt::print("{}\n", text);
}

double Job::timed(const std::function<void()>& work) const {
  const Stopwatch watch;
  work();
  fence();
  return comm.max(watch.seconds());
}

std::unique_ptr<Series> Job::open_input(Index length) const {
  constexpr std::string_view prefix = "planted:";
  std::unique_ptr<Series> series;
  if (options.input.starts_with(prefix)) {
    PlantedOptions planted = options.planted;
    if (planted.observations == 0 && planted.model == Model::sectors) planted.observations = length;
    const char* const last = options.input.data() + options.input.size();
    const auto [end, error] =
        std::from_chars(options.input.data() + prefix.size(), last, planted.instruments);
    if (error != std::errc() || end != last)
      throw InputError("'" + options.input + "' should be planted:N, with N a whole number");
    series = planted_series(comm, planted);
  } else {
    series = open_series(comm, options.input, options.read);
  }
  note("read " + series->description);
  return series;
}

std::vector<std::string> all_names(const std::vector<std::string>& names, Index n) {
  std::vector<std::string> all(n);
  for (Index i = 0; i < n; ++i) all[i] = instrument_name(names, i);
  return all;
}

Json report_excluded(const Job& job, const Partition& rows, const std::vector<std::string>& names,
                     const std::vector<Exclusion>& reasons,
                     const std::function<bool(Index)>& left_out) {
  std::vector<std::array<Index, 2>> local;
  for (Index i = 0; i < rows.local(); ++i) {
    if (reasons[i] != Exclusion::none || (left_out && left_out(i)))
      local.push_back({rows.mine().begin + i, static_cast<Index>(reasons[i])});
  }
  Json excluded = Json::array();
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const auto& [instrument, code] : job.comm.join(local)) {
    const std::string reason = describe(static_cast<Exclusion>(code));
    excluded.push_back({{"name", instrument_name(names, instrument)}, {"reason", reason}});
    by_reason[reason].push_back(instrument_name(names, instrument));
  }
  for (const auto& [reason, named] : by_reason)
    warn(fmt::format("left out ({}): {}", reason, format_list(named, 20)));
  return excluded;
}

std::function<bool()> catch_stop_signals() {
  for (const int number : {SIGUSR1, SIGTERM}) std::signal(number, [](int) { stop_signal = 1; });
  return [] { return stop_signal != 0; };
}

}  // namespace symnmf::app
