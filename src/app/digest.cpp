#include "src/app/digest.hpp"

#include <fmt/format.h>

#include <map>
#include <nlohmann/json.hpp>
#include <numeric>

#include "src/core/log.hpp"

namespace symnmf::app {
namespace {

using Json = nlohmann::ordered_json;

/// A value as it is printed: text without its quotes.
std::string plain(const Json& value) {
  return value.is_string() ? value.get<std::string>() : value.dump();
}
double real(const Json& value) { return value.is_null() ? NAN : value.get<double>(); }

std::string where_to_look(const Json& s) {
  return fmt::format("results are in {0}; `symnmf report {0}` draws them\n",
                     plain(s["options"]["output"]));
}

std::string of_trust(const Json& s) {
  std::string text;
  if (s.contains("confident"))
    text += fmt::format("{} labels have a confidence of 0.9 or more\n", plain(s["confident"]));
  if (s["flags"].contains("off-sector"))
    text +=
        fmt::format("{} instrument(s) trade with another sector (`off-sector` in members.csv)\n",
                    plain(s["flags"]["off-sector"]));
  if (!s.contains("held_out")) return text;
  const Json& scores = s["held_out"];
  return text + fmt::format(
                    "on {} held-out days, clusters explain {:.1f}% of what the market does not{}\n",
                    plain(scores["observations"]), 100 * real(scores["clusters"]),
                    scores.contains("sectors")
                        ? fmt::format(", and sectors {:.1f}%", 100 * real(scores["sectors"]))
                        : "");
}

std::string of_holdings(const std::string& name, const Json& p) {
  const auto amount = [&](const Json& value) {
    return p["unit"] == "money"
               ? fmt::format("{:.{}f}", real(value), std::abs(real(value)) < 10 ? 4 : 0)
               : fmt::format("{:.3g}%", 100 * real(value));
  };
  std::string text = fmt::format(
      "{}: volatility {} over {} period(s), {:.0f}% of its variance specific, {:.1f} independent "
      "bets\n",
      name, amount(p["volatility"]), plain(p["forecast_days"]), 100 * real(p["specific_share"]),
      real(p["effective_bets"]));
  if (!std::isnan(real(p["level"])))
    text += fmt::format("  at {:g}%, its value at risk is {} and its expected shortfall {}\n",
                        100 * real(p["level"]), amount(p["value_at_risk"]),
                        amount(p["expected_shortfall"]));
  if (p.contains("beta"))
    text += fmt::format("  tracking error {}, beta {:.2f}\n", amount(p["tracking_error"]),
                        real(p["beta"]));
  const Json scenarios = p.value("scenarios", Json::object());
  for (const auto& [scenario, result] : scenarios.items())
    text += fmt::format("  under {}: {}\n", scenario, amount(result));
  return text;
}

std::string of_portfolios(const Json& s) {
  if (s.contains("portfolio")) return of_holdings("the portfolio", s["portfolio"]);
  std::string text;
  const Json funds = s.value("portfolios", Json::object());
  for (const auto& [name, fund] : funds.items()) text += of_holdings(name, fund);
  return text;
}

std::string of_risk(const Json& s) {
  if (s["command"] != "risk") return "";
  std::string text =
      fmt::format("the risk model has {} factor(s), the market first\n", plain(s["factors"]));
  const Json backtest = s.value("backtest", Json{{"portfolios", Json::object()}});
  for (const auto& [name, record] : backtest["portfolios"].items()) {
    text += fmt::format(
        "backtest, {}: realised over forecast volatility {:.2f}; value at risk passed on {:.1f}% "
        "of {} days\n",
        name, real(record["bias"]), 100 * real(record["breaches"]) / real(record["days"]),
        plain(record["days"]));
  }
  return text + of_portfolios(s);
}

std::string of_error(const Json& s) {
  if (!s.contains("sampling"))
    return fmt::format("relative error {:.4g} after {} passes", real(s["relative_error"]),
                       plain(s["passes"]));
  const Json& interval = s["sampling"]["error_interval"];
  return fmt::format("estimated relative error {:.3g} ({:.3g} to {:.3g}) from {} landmarks",
                     real(s["relative_error"]), real(interval[0]), real(interval[1]),
                     plain(s["sampling"]["landmarks"]));
}

std::string of_clusters(const Json& s) {
  const std::size_t k = s["k"];
  const std::size_t shown = k <= 15 ? k : 12;
  const bool resampled = s.contains("stability");
  std::string text = fmt::format("\ncluster     size  cohesion{}  leading members\n",
                                 resampled ? "  stability" : "");
  for (std::size_t c = 0; c < shown; ++c) {
    std::vector<std::string> leaders = s["leading_members"][c];
    leaders.resize(std::min<std::size_t>(leaders.size(), 6));
    text += fmt::format(
        "{:7} {:>8} {:9.3g}{}  {}{}\n", c, plain(s["cluster_sizes"][c]), real(s["cohesion"][c]),
        resampled ? fmt::format("{:11.2f}", real(s["stability"][c])) : "", fmt::join(leaders, " "),
        s["flags"].contains("off-sector") ? ": " + plain(s["cluster_names"][c]) : "");
  }
  if (shown < k) text += fmt::format("    ... and {} more in clusters.csv\n", k - shown);
  text += fmt::format("\n{} instruments in {} clusters: {}, {} in all ({} to solve)\n",
                      plain(s["n"]), k, of_error(s), format_seconds(s["seconds"]["total"]),
                      format_seconds(s["seconds"]["solve"]));
  if (s.contains("ari_vs_truth"))
    text += fmt::format("against the known groups: ARI {:.3f}, NMI {:.3f}\n",
                        real(s["ari_vs_truth"]), real(s["nmi_vs_truth"]));
  if (s.contains("restarts")) {
    const std::vector<double> runs = s["restarts"]["ari_vs_best"];
    text += fmt::format("the other {} runs agree with the best at a mean ARI of {:.3f}\n",
                        runs.size() - 1,
                        (std::accumulate(runs.begin(), runs.end(), 0.0) - 1) /
                            static_cast<double>(runs.size() - 1));
  }
  return text + of_trust(s) + of_risk(s) + where_to_look(s);
}

std::string of_assignment(const Json& s) {
  return fmt::format(
      "placed {} of {} instruments in {} clusters, by {} observations; results are in {}\n",
      plain(s["assigned"]), plain(s["n"]), plain(s["k"]), plain(s["observations"]),
      plain(s["options"]["output"]));
}

std::string of_monitor(const Json& s) {
  constexpr std::size_t most_shown = 10;
  const Json& events = s["events"];
  std::string text = fmt::format("\n{} windows ({} computed now) at k = {}, in {}: {} event(s){}\n",
                                 plain(s["windows"]), plain(s["windows_computed"]), plain(s["k"]),
                                 format_seconds(s["seconds"]["total"]), plain(s["event_count"]),
                                 events.size() > 1 ? ", the most severe first" : "");
  for (std::size_t at = 0; at < std::min(events.size(), most_shown); ++at) {
    const Json& e = events[at];
    text += fmt::format("  {:>10} to {:<10}  {:<11} {}\n", plain(e["start"]), plain(e["end"]),
                        plain(e["kind"]), plain(e["detail"]));
  }
  const auto alarms = s["latest"]["alarms"].get<std::vector<std::string>>();
  text += fmt::format("the newest window, to {}, has {}\n", plain(s["latest"]["window_end"]),
                      alarms.empty() ? "no alarm" : "an ALARM: " + format_list(alarms));
  for (const Json& each : s["latest"].value("details", Json::array()))
    text += fmt::format("  {} in {}: {}\n", plain(each["kind"]), plain(each["measure"]),
                        plain(each["detail"]));
  return text + where_to_look(s);
}

std::string of_pca(const Json& s) {
  std::string text = "\ncomponent    variance   share\n";
  for (std::size_t j = 0; j < std::min<std::size_t>(s["explained_variance"].size(), 15); ++j)
    text += fmt::format("{:9} {:11.4g} {:6.1f}%\n", j, real(s["explained_variance"][j]),
                        100 * real(s["explained_variance_ratio"][j]));
  return text + fmt::format("\n{} components in {} passes; results are in {}\n", plain(s["k"]),
                            plain(s["passes"]), plain(s["options"]["output"]));
}

std::string of_factors(const Json& s) {
  std::string more;
  if (s.contains("dispersion")) more += fmt::format("dispersion {:.3g}\n", real(s["dispersion"]));
  if (s.contains("stability"))
    more += fmt::format("stability of each factor over {} restarts: {:.2f}\n",
                        plain(s["options"]["restarts"]),
                        fmt::join(s["stability"].get<std::vector<double>>(), " "));
  return fmt::format(
             "{} x {} in {} factors: relative error {:.4g} after {} iterations, {} in all ({} to "
             "solve)\n",
             plain(s["rows"]), plain(s["columns"]), plain(s["k"]), real(s["relative_error"]),
             plain(s["iterations"]), format_seconds(s["seconds"]["total"]),
             format_seconds(s["seconds"]["solve"])) +
         more + where_to_look(s);
}

std::string of_regression(const Json& s) {
  std::string text =
      fmt::format("{} series on {} factors over {} observations: median R2 {:.3f}\n", plain(s["n"]),
                  plain(s["k"]), plain(s["observations"]), real(s["median_r_squared"]));
  if (s.contains("newly_assigned"))
    text += plain(s["newly_assigned"]) +
            " instrument(s) that were not in that run now have a cluster in labels.csv\n";
  return text + fmt::format("results are in {}\n", plain(s["options"]["output"]));
}

std::string of_matrix(const Json& s) {
  return fmt::format("wrote {0}: {1} x {1}, {2}, in {3}\n", plain(s["options"]["output"]),
                     plain(s["n"]), format_bytes(4 * real(s["n"]) * real(s["n"])),
                     format_seconds(s["seconds"]["total"]));
}

std::string of_returns(const Json& s) {
  return fmt::format("wrote {}: {}\n", plain(s["options"]["output"]), plain(s["description"]));
}

std::string of_plan(const Json& s) {
  std::string text = fmt::format(
      "n = {}, k = {}, {}, on {} x {} with {} each\n\nstorage     memory a rank     in all   "
      "estimated time\n",
      plain(s["n"]), plain(s["k"]),
      s.contains("columns") ? "nmf of " + plain(s["columns"]) + " columns"
      : s["measure"].is_null()
          ? "a stored matrix"
          : fmt::format("{} of {} returns", plain(s["measure"]), plain(s["observations"])),
      plain(s["ranks"]), plain(s["device"]), format_bytes(s["memory_per_rank_bytes"]));
  for (const auto& item : s["modes"].items()) {
    const Json& mode = item.value();
    text += fmt::format("{:<11}{:>14}{:>11}{:>17}  {}\n", item.key(),
                        format_bytes(mode["bytes_per_rank"]), format_bytes(mode["bytes"]),
                        format_seconds(mode["seconds"]),
                        mode["fits"] == false       ? "does not fit"
                        : s["choice"] == item.key() ? "<- choice"
                        : mode["exact"] == false    ? "approximate"
                                                    : "");
  }
  text += fmt::format("\nTimes are projections from a cost model of {} passes{}.",
                      s.contains("columns") ? 100 : 5,
                      s["device"] == "cpu" ? "" : " and the device's nominal rates");
  if (s["ranks"] > 1 && !s["choice"].is_null()) {
    text += fmt::format(" The choice spends {} on communication.",
                        format_seconds(s["modes"][plain(s["choice"])]["communication_seconds"]));
  }
  if (s["k_assumed"] == true) text += " k is assumed; the solver's memory grows with --k.";
  if (s["choice"].is_null()) text += " Nothing chosen fits: use more ranks on more nodes.";
  return text + "\n";
}

std::string of_info(const Json& s) {
  std::string text = fmt::format("symnmf {} ({}), built with {}\n", plain(s["version"]),
                                 plain(s["commit"]), plain(s["compiler"]));
  for (const auto& library : s["libraries"].items())
    text += fmt::format("{:<13}{}\n", library.key(), plain(library.value()));
  for (const char* key : {"resource", "engine", "collectives"})
    text += fmt::format("{:<13}{}\n", key, plain(s[key]));
  text += fmt::format("{:<13}{} on {} host(s)\n", "ranks", plain(s["ranks"]), s["hosts"].size());
  for (std::size_t r = 0; r < s["by_rank"].size(); ++r) {
    const Json& rank = s["by_rank"][r];
    const Json& gpu = rank["gpu"];
    text +=
        fmt::format("  rank {} on {}: {}, SIMD {}, {} thread(s), {} free on the host; GPU: {}\n", r,
                    plain(rank["host"]), plain(rank["cpu"]), plain(rank["simd"]),
                    plain(rank["threads"]), format_bytes(rank["free_bytes"]),
                    gpu.is_null() ? "none in use"
                                  : fmt::format("{} ({}), {} free of {}", plain(gpu["name"]),
                                                plain(gpu["uuid"]).substr(0, 8),
                                                format_bytes(gpu["free_bytes"]),
                                                format_bytes(gpu["total_bytes"])));
  }
  text += "checks against the host\n";
  for (const auto& check : s["checks"].items())
    text += fmt::format("  {:<26}{}\n", check.key(), plain(check.value()));
  return text;
}

}  // namespace

std::string digest(const std::string& command, const std::string& summary) {
  const std::map<std::string, std::string (*)(const Json&)> writers{
      {"cluster", of_clusters},
      {"factor", of_clusters},
      {"monitor", of_monitor},
      {"risk", of_clusters},
      {"assign", of_assignment},
      {"pca", of_pca},
      {"regress", of_regression},
      {"matrix", of_matrix},
      {"generate", of_returns},
      {"plan", of_plan},
      {"info", of_info},
      {"nmf", of_factors},
      {"svd", of_factors},
      {"portfolio", [](const Json& s) { return of_portfolios(s) + where_to_look(s); }}};
  return writers.at(command)(Json::parse(summary));
}

}  // namespace symnmf::app
