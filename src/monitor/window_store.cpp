#include "src/monitor/window_store.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <regex>

#include "src/core/log.hpp"
#include "src/core/phrase.hpp"
#include "src/io/output/checkpoint.hpp"
#include "src/monitor/windows.hpp"

namespace symnmf {
namespace {

/// Windows of an earlier method are solved again, since their labels cannot be compared.
constexpr int oldest_standing_method = 2;
/// Dividends and corrections move a window's mean dependence by under this share.
constexpr double most_drift_of_dependence = 0.02;

std::vector<std::string> or_numbers(std::vector<std::string> names, Index count) {
  while (std::ssize(names) < count) names.push_back(std::to_string(names.size()));
  return names;
}

std::vector<std::string> stored_names(const H5Reader& file, const WindowSource& source) {
  return or_numbers(file.open("/instruments").strings(),
                    file.open("/" + source.measures[0] + "/labels").rows);
}

std::vector<Renaming> stored_renamings(const H5Reader& file) {
  if (!file.has("/renamed")) return {};
  const std::vector<std::string> words = file.open("/renamed").strings();
  std::vector<Renaming> renamings;
  for (std::size_t at = 0; at + 2 < words.size(); at += 3)
    renamings.push_back({words[at], words[at + 1], std::stol(words[at + 2])});
  return renamings;
}

/// Measures are known by their groups in the file, since an identity leaves out the default ones.
std::string without_measures(const std::string& identity) {
  static const std::regex option(R"( --measure=[a-z,]*)");
  return std::regex_replace(identity, option, "");
}

/// In the order of the identity, where that names them.
std::vector<Measure> measures_in(const H5Reader& file) {
  std::vector<Measure> measures;
  for (std::size_t at = 0; at < names_of(Measure()).size(); ++at) {
    if (file.has("/" + name_of(static_cast<Measure>(at)) + "/labels"))
      measures.push_back(static_cast<Measure>(at));
  }
  const std::string identity = file.open("/identity").strings().at(0);
  std::ranges::stable_sort(measures, {}, [&](Measure m) { return identity.find(name_of(m)); });
  return measures;
}

[[noreturn]] void refuse_other_data(const std::string& end) {
  throw InputError(phrase(
      "cannot resume: the data in the window ending at {} differ from those it was computed from, "
      "by more than corrections would. Name another folder with <--output> to start again",
      end));
}

}  // namespace

std::string window_file(Index number) { return fmt::format("{:06}.h5", number); }

std::vector<Index> stored_numbers(const std::filesystem::path& store) {
  std::vector<Index> numbers;
  std::error_code absent;
  const std::regex numbered(R"((\d{6}|[1-9]\d{6})\.h5)");
  for (const auto& entry : std::filesystem::directory_iterator(store, absent)) {
    const std::string name = entry.path().filename();
    if (std::regex_match(name, numbered)) numbers.push_back(std::stol(name));
  }
  std::ranges::sort(numbers);
  return numbers;
}

std::optional<NewestWindow> newest_window(const std::filesystem::path& store) {
  const std::vector<Index> numbers = stored_numbers(store);
  for (Index at = std::ssize(numbers) - 1; at >= 0; --at) {
    const std::filesystem::path place = store / window_file(numbers[at]);
    try {
      check_stored_work(Comm(), place);
      const H5Reader file(place);
      return NewestWindow{measures_in(file), file.open("/identity").strings().at(1)};
    } catch (const InputError&) {
      continue;  // resume() names it, on all ranks at once
    }
  }
  return {};
}

WindowStore::WindowStore(WindowSource& source, const MonitorOptions& options, Timeline& timeline)
    : comm_(source.groups.own()),
      source_(source),
      options_(options),
      timeline_(timeline),
      names_(or_numbers(source.names, source.rows.n)) {
  timeline.numbers.resize(source.ends.size());
  std::iota(timeline.numbers.begin(), timeline.numbers.end(), 0);
}

std::filesystem::path WindowStore::path(Index window) const {
  return options_.store / window_file(timeline_.numbers[window]);
}

void WindowStore::save(Index window, const std::vector<Array<float>>& loadings) {
  if (!outputs_) outputs_.emplace(comm_, options_.store);
  const WindowResult& first = timeline_.results[0][window];
  const auto bytes_a_row = static_cast<double>(
      48 + 4 * std::ssize(loadings) * (3 + (options_.keep_loadings ? first.k : 0)));
  const std::filesystem::path staged = outputs_->stage(path(window).filename());
  H5Writer file(comm_, staged, bytes_a_row * static_cast<double>(source_.rows.n));
  file.strings("/instruments", source_.names);
  file.values<double>(
      "/state", {source_.of_returns ? 0 : source_.checksum(window), static_cast<double>(first.k),
                 static_cast<double>(timeline_.rule), static_cast<double>(first.sum_days)});
  std::vector<std::string> identity{options_.identity, source_.ends[window]};
  if (source_.of_returns) {
    identity.push_back(source_.digest_start(window));
    file.values("/digests", comm_.join(*source_.digest(identity[2], identity[1])),
                WindowSource::digest_length);
  }
  file.strings("/identity", identity);
  std::vector<std::string> renamed;
  for (const Renaming& each : timeline_.revisions.renamed)
    renamed.insert(renamed.end(), {each.former, each.name, std::to_string(each.since)});
  if (!renamed.empty()) file.strings("/renamed", renamed);
  for (std::size_t m = 0; m < loadings.size(); ++m) {
    const std::string group = "/" + source_.measures[m];
    visit_parts(
        timeline_.results[m][window],
        [&](const char* name, const std::vector<int>& local) {
          file.shards(group + name, source_.rows, local);
        },
        [&](const char* name, const std::vector<double>& values, Index cols) {
          if (!values.empty()) file.values(group + name, values, cols);
        });
    if (options_.keep_loadings) file.shards(group + "/H", source_.rows, loadings[m]);
  }
  seal(comm_, file, staged);
  outputs_->commit();
}

void WindowStore::resume() {
  std::map<Index, Head> heads;
  std::vector<std::string> ends;  // by number, and empty where no window stands
  for (const Index number :
       comm_.join(comm_.root() ? stored_numbers(options_.store) : std::vector<Index>())) {
    const Head& head = heads[number] = read_head(number);
    timeline_.updated += head.up_to_date ? 0 : 1;
    if (!head.up_to_date) continue;
    ends.resize(number + 1);
    ends[number] = head.end;
    timeline_.rule = static_cast<RankRule>(std::lround(head.state.at(2)));
  }
  if (heads.empty()) return;
  timeline_.reused = std::ssize(heads);
  timeline_.first_new = std::ssize(ends);
  const bool by_digests = source_.of_returns && !ends.empty();
  if (by_digests) timeline_.numbers = source_.continue_from(ends);
  if (heads.rbegin()->first > timeline_.numbers.back()) {
    throw InputError(
        fmt::format("cannot resume: {} holds more windows than the {} that this input has",
                    options_.store.string(), source_.ends.size()));
  }
  for (const Index number : timeline_.numbers) {
    if (number < std::ssize(ends)) stands_.push_back(!ends[number].empty());
  }
  if (stands_.size() < ends.size())
    note(fmt::format("{} missing window(s) are passed over, since the input lacks their days",
                     ends.size() - stands_.size()));
  if (by_digests) check_by_digests();
  for (Index window = 0; window < std::ssize(source_.ends); ++window) {
    const auto head = heads.find(timeline_.numbers[window]);
    if (head != heads.end() && !(by_digests && stands(window))) check_by_sum(window, head->second);
  }
  if (timeline_.updated > 0) {
    note(fmt::format(
        "{} stored windows were labelled by an earlier method, and are brought up to date",
        timeline_.updated));
  }
}

WindowStore::Head WindowStore::read_head(Index number) const {
  const std::filesystem::path place = options_.store / window_file(number);
  const int method = check_stored_work(comm_, place);
  Head head;
  comm_.agree([&] {
    const H5Reader file(place);
    const std::vector<std::string> identity = file.open("/identity").strings();
    std::vector<std::string> measures;
    for (const Measure measure : measures_in(file)) measures.push_back(name_of(measure));
    if (source_.of_returns && !std::ranges::is_permutation(measures, source_.measures))
      throw InputError(
          phrase("cannot resume: the stored windows were made with the options <--measure '{}'>",
                 fmt::join(measures, ",")));
    if (without_measures(identity.at(0)) != without_measures(options_.identity)) {
      throw InputError(
          fmt::format("cannot resume: the stored windows were made with the options {}, not {}; "
                      "those that are not listed have their defaults",
                      spell_stored_options(identity[0]), spell_stored_options(options_.identity)));
    }
    head = {identity.at(1),
            method >= oldest_standing_method && (!source_.of_returns || file.has("/digests")),
            file.open("/state").values<double>()};
  });
  return head;
}

// Any restatement changes a checksum. An earlier release's window is solved again in any case, so
// there it is enough that the mean dependence has hardly changed.
void WindowStore::check_by_sum(Index window, const Head& head) const {
  double dependence = 0;
  comm_.agree([&] {
    const H5Reader file(path(window));
    dependence = file.open("/" + source_.measures[0] + "/state").values<double>().at(3);
  });
  if (head.end != source_.ends[window]) refuse_other_data(head.end);
  if (head.state.at(0) == source_.checksum(window)) return;
  if (!(std::abs(source_.mean_dependence(window) - dependence) <
        most_drift_of_dependence * std::abs(dependence)))
    refuse_other_data(head.end);
}

std::optional<std::pair<Digests, Digests>> WindowStore::digests(Index window) const {
  std::vector<std::string> identity;
  Digests stored;
  comm_.agree([&] {
    const H5Reader file(path(window));
    identity = file.open("/identity").strings();
    stored = {stored_names(file, source_), file.open("/digests").values<float>()};
  });
  const auto local = source_.digest(identity.at(2), identity.at(1));
  if (!local) return {};
  return std::pair{std::move(stored), Digests{names_, comm_.join(*local)}};
}

void WindowStore::check_by_digests() {
  const Index last = std::ssize(stands_) - 1;
  const Index number = timeline_.numbers[last];
  std::vector<Renaming>& renamed = timeline_.revisions.renamed;
  comm_.agree([&] { renamed = stored_renamings(H5Reader(path(last))); });
  const auto newest = digests(last);
  if (!newest) refuse_other_data(source_.ends[last]);
  const auto& [stored, now] = *newest;
  for (Renaming& found :
       find_renamings(now, stored, match_rows(names_, stored.names, renamed, number), number + 1))
    renamed.push_back(std::move(found));
  const std::vector<Index> rows = match_rows(names_, stored.names, renamed, number);
  if (!related(now, stored, rows)) refuse_other_data(source_.ends[last]);

  std::vector<bool> restated(names_.size());
  for (Index window = 0; window <= last; ++window) {
    if (const auto pair = stands(window) ? digests(window) : std::nullopt)
      mark_restated(pair->second, pair->first,
                    match_rows(names_, pair->first.names, renamed, timeline_.numbers[window]),
                    restated);
  }
  std::vector<bool> kept(stored.names.size());
  for (std::size_t i = 0; i < names_.size(); ++i) {
    if (restated[i]) timeline_.revisions.restated.push_back(names_[i]);
    if (rows[i] < 0) timeline_.revisions.added.push_back(names_[i]);
    if (rows[i] >= 0) kept[rows[i]] = true;
  }
  for (std::size_t row = 0; row < kept.size(); ++row) {
    if (!kept[row]) timeline_.revisions.dropped.push_back(stored.names[row]);
  }
}

void WindowStore::load(Index window) const {
  comm_.agree([&] {
    const H5Reader file(path(window));
    const std::vector<Index> rows =
        match_rows(names_, stored_names(file, source_), timeline_.revisions.renamed,
                   timeline_.numbers[window]);
    const std::vector<double> state = file.open("/state").values<double>();
    timeline_.k = std::max<Index>(timeline_.k, std::llround(state.at(1)));
    for (std::size_t m = 0; m < source_.measures.size(); ++m) {
      const std::string group = "/" + source_.measures[m];
      WindowResult& result = timeline_.results[m].emplace_back(
          WindowResult{std::llround(state.at(1)), state.size() > 3 ? std::llround(state[3]) : 1});
      if (source_.of_returns) result.changes.emplace();
      const auto of_rows = [&](const char* name, std::vector<int>& local) {
        const std::vector<int> all = file.open(group + name).values<int>();
        for (Index i = source_.rows.mine().begin; i < source_.rows.mine().end; ++i)
          local.push_back(rows[i] < 0 ? -1 : all.at(rows[i]));
      };
      visit_parts(result, of_rows, [&](const char* name, std::vector<double>& values, Index) {
        if (file.has(group + name)) values = file.open(group + name).values<double>();
      });
    }
  });
}

Array<float> stored_loadings(const std::filesystem::path& store, const WindowSource& source,
                             const Partition& rows, const std::vector<Renaming>& renamed,
                             Index number, Index measure) {
  const H5Reader file(store / window_file(number));
  const H5Dataset stored = file.open("/" + source.measures[measure] + "/H");
  const std::vector<float> all = stored.values<float>();
  const std::vector<Index> places =
      match_rows(or_numbers(source.names, rows.n), stored_names(file, source), renamed, number);
  std::vector<float> local;
  for (Index i = rows.mine().begin; i < rows.mine().end; ++i) {
    for (Index j = 0; j < stored.cols; ++j)
      local.push_back(places[i] < 0 ? 0 : all[places[i] * stored.cols + j]);
  }
  return upload("stored loadings", local, stored.cols);
}

}  // namespace symnmf
