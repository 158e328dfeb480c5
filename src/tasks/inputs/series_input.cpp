#include "src/tasks/inputs/series_input.hpp"

#include <fmt/core.h>

#include <charconv>

#include "src/comm/lists.hpp"
#include "src/core/phrase.hpp"
#include "src/io/borrowed.hpp"
#include "src/matrix/plan.hpp"
#include "src/series/files/file_series.hpp"
#include "src/series/series.hpp"

namespace symnmf {
namespace {

constexpr std::string_view planted_prefix = "planted:";

std::unique_ptr<Series> series_from(const Comm& comm, const Input& input, const ReadOptions& read,
                                    PlantedOptions& planted) {
  if (const auto* panel = std::get_if<HostPanel>(&input))
    return series_of(comm, borrow_panel(comm, *panel, read, "the panel"), "the panel", read);
  if (input.index() != 0) throw InputError("this is a matrix, not prices or returns; use `factor`");
  const auto& text = std::get<std::string>(input);
  if (!is_planted(input)) return open_series(comm, text, read);
  if (read.horizon > 1)
    throw InputError(
        phrase("<--horizon> is for prices or returns that are read, not planted ones"));
  const char* const last = text.data() + text.size();
  const auto [end, error] =
      std::from_chars(text.data() + planted_prefix.size(), last, planted.instruments);
  if (error != std::errc() || end != last)
    throw InputError("'" + text + "' should be planted:N, with N a whole number");
  return planted_series(comm, planted);
}

}  // namespace

bool is_planted(const Input& input) { return path_of(input).starts_with(planted_prefix); }

Index likely_rank(const Input& input, const PlantedOptions& planted) {
  return is_planted(input) ? planted.groups : typical_rank;
}

std::unique_ptr<Series> open_input(Call& call, const Input& input, const ReadOptions& read,
                                   PlantedOptions planted) {
  std::unique_ptr<Series> series;
  call.timed(Phase::load, [&] { series = series_from(call.comm, input, read, planted); });
  note("read " + series->description);
  std::vector<std::string> doubts;
  for (const Doubt& each : series->doubts) doubts.push_back(each.cause);
  doubts = join_texts(call.comm, doubts);
  if (!series->doubt.empty()) warn(series->doubt);
  if (!doubts.empty()) warn(format_list(doubts, 1));
  return series;
}

void require_instruments(const Call& call, SeriesSource& source) {
  if (!source.lacks_instruments()) return;
  const Json excluded =
      report_excluded(call.comm, source.rows, source.returns.names, source.reasons());
  throw InputError(
      fmt::format("{} has {} usable instrument(s), and at least 2 are needed{}",
                  call.input == in_memory ? "the panel" : call.input, source.z().active,
                  excluded.empty() ? "" : ": " + excluded[0]["reason"].get<std::string>()));
}

Json report_excluded(const Comm& comm, const Partition& rows, const Names& names,
                     const std::vector<Exclusion>& reasons,
                     const std::function<bool(Index)>& left_out) {
  std::vector<std::string> named;
  std::vector<Exclusion> causes;
  for (Index i = 0; i < rows.local(); ++i) {
    if (reasons[i] == Exclusion::none && !(left_out && left_out(i))) continue;
    named.push_back(names[rows.mine().begin + i]);
    causes.push_back(reasons[i]);
  }
  named = join_texts(comm, named);
  causes = comm.join(causes);
  Json excluded = Json::array();
  std::map<std::string, std::vector<std::string>> by_reason;
  for (std::size_t at = 0; at < named.size(); ++at) {
    const std::string reason = describe(causes[at]);
    excluded.push_back({{"name", named[at]}, {"reason", reason}});
    by_reason[reason].push_back(named[at]);
  }
  for (const auto& [reason, some] : by_reason)
    warn(fmt::format("left out ({}): {}", reason, format_list(some, 20)));
  return excluded;
}

void add_splits(const Comm& comm, Findings& findings, const Series& series) {
  std::string splits;
  std::string bad_prints;
  const auto cell = [](double price) {
    return std::isnan(price) ? "" : fmt::format("{:.9g}", price);
  };
  for (const Artefact& each : series.artefacts) {
    const Index t = each.day / series.horizon;
    const double ratio = std::exp(-each.log_return);
    const std::string line =
        fmt::format("{},{},{},{},{:.4g}", csv_cell(series.names[each.instrument]),
                    series.dates.empty() ? std::to_string(t + 1) : series.dates[t],
                    cell(each.price * ratio), cell(each.price), ratio);
    each.split > 0 ? splits += fmt::format("{},{:.4g}\n", line, each.split)
                   : bad_prints += line + '\n';
  }
  findings.add_table_by_rank("splits.csv", "instrument,date,price_before,price_after,ratio,split",
                             [splits](std::ostream& out) { out << splits; });
  if (comm.any(!bad_prints.empty()))
    findings.add_table_by_rank("bad_prints.csv", "instrument,date,price_before,price,ratio",
                               [bad_prints](std::ostream& out) { out << bad_prints; });
}

void add_labels(Findings& findings, const std::vector<int>& labels,
                const std::vector<float>& margins) {
  findings.add_table_by_rank("labels.csv", "instrument,cluster,margin", [&](std::ostream& out) {
    write_lines(out, std::ssize(labels), [&](Index i, std::string& text) {
      text += fmt::format("{},{},{:.4f}\n", findings.cell_of(i), labels[i], margins[i]);
    });
  });
}

}  // namespace symnmf
