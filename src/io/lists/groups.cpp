#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "src/comm/lists.hpp"
#include "src/core/log.hpp"
#include "src/core/phrase.hpp"
#include "src/io/arrays/raw_array.hpp"
#include "src/io/hdf5/hdf5.hpp"
#include "src/io/lists/lists.hpp"
#include "src/io/table/cells.hpp"
#include "src/io/table/dictionary.hpp"
#include "src/io/table/table.hpp"

namespace symnmf {
namespace {

using GroupOf = std::map<std::string, std::string>;

bool names_a_group(const std::string& label) {
  return label == "NA" || (kind_of(label) > CellKind::missing && label != "-1");  // NA is a region
}

std::vector<std::string> look_up(const GroupOf& group_of, const std::vector<std::string>& names,
                                 Index n) {
  std::vector<std::string> labels(n);
  for (Index i = 0; i < n; ++i) {
    const auto found = group_of.find(names.empty() ? std::to_string(i) : names[i]);
    if (found != group_of.end()) labels[i] = found->second;
  }
  return labels;
}

Index known(const std::vector<std::string>& labels) {
  return std::count_if(labels.begin(), labels.end(), names_a_group);
}

std::vector<std::string> checked(std::vector<std::string> groups, Index n,
                                 const std::string& file) {
  if (std::ssize(groups) != n)
    throw InputError(fmt::format("{} has {} labels for {} instruments", file, groups.size(), n));
  if (known(groups) == 0)
    throw InputError(
        file + " gives a group for none of the instruments; it should have rows of ticker,group");
  if (known(groups) > 2 && std::ranges::max(number_groups(groups)) + 1 == known(groups))
    throw InputError(
        file + " gives each instrument a group of its own; head the column of groups `sector`");
  if (known(groups) < n)
    warn(fmt::format("{} gives no group for {} of the {} instruments; they are not scored", file,
                     n - known(groups), n));
  return groups;
}

}  // namespace

// The column that names most instruments gives the names. The groups are in the one that is
// headed so, or else in the one beside it.
GroupOf read_group_table(const InputFile& source, const std::vector<std::string>& names, Index n) {
  Table table(open_grid(source, true), Holds::names);
  const std::vector<Column>& columns = table.columns;
  const NumbersByName known = numbers_by_name(names, n);
  std::vector<std::unordered_set<int>> named(columns.size());
  table.for_rows([&](const Row& row) {
    for (Index c = 0; c < std::ssize(columns); ++c) {
      if (const auto found = known.find(name_in(row[c])); found != known.end())
        named[c].insert(found->second);
    }
  });
  // Numbered tickers can also be found among saved row numbers, so the heading weighs in.
  const auto merit = [&](const Column& c) {
    const bool is_row_number =
        columns.size() > 2 && (names_a_saved_index(c.name) || names_a_row_number(c.name));
    return named[&c - columns.data()].size() * (names_a_ticker(c.name) ? 12
                                                : is_row_number        ? 2
                                                                       : 3);
  };
  const Index of_names = std::ranges::max_element(columns, {}, merit) - columns.begin();
  const auto heads_groups = [&](const Column& c) {
    return &c != &columns[of_names] &&
           (folded(c.name).ends_with("sector") || is_among("group cluster label", c.name));
  };
  Index of_groups = std::ranges::find_if(columns, heads_groups) - columns.begin();
  if (of_groups == std::ssize(columns))
    of_groups = of_names + 1 < of_groups || of_names == 0 ? of_names + 1 : of_names - 1;
  GroupOf group_of;
  table.for_rows([&](const Row& row) {
    const std::string name = name_in(row[of_names]);
    const std::string group = name_in(row[of_groups]);
    if (!group.empty() && known.contains(name) &&
        group_of.try_emplace(name, group).first->second != group)
      throw InputError(fmt::format("{}: {} is given a second group", table.place(row), name));
  });
  return group_of;
}

std::vector<int> number_groups(const std::vector<std::string>& labels) {
  Dictionary dictionary;
  std::vector<int> groups;
  groups.reserve(labels.size());
  for (const std::string& label : labels) {
    groups.push_back(names_a_group(label) ? static_cast<int>(dictionary.number(label)) : -1);
  }
  return groups;
}

std::vector<int> number_groups(const Comm& comm, const std::vector<std::string>& own) {
  Dictionary met;
  std::vector<int> groups;
  groups.reserve(own.size());
  for (const std::string& label : own) groups.push_back(static_cast<int>(met.number(label)));
  const std::vector<int> numbers = number_groups(join_texts(comm, met.texts));
  const Index first = comm.sum_before(std::ssize(met.texts));
  for (int& group : groups) group = numbers[first + group];
  return groups;
}

std::vector<Lookalikes> find_lookalikes(const Comm& comm, const Names& names) {
  const auto pairs = names.repeats(comm, [](std::string key) {
    while (key.ends_with('.')) key.pop_back();
    for (char& c : key) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
    return key;
  });
  std::vector<Index> instruments;
  for (const auto& pair : pairs) instruments.insert(instruments.end(), pair.begin(), pair.end());
  const std::vector<std::string> texts = names.of(comm, instruments);
  std::vector<Lookalikes> found;
  for (std::size_t at = 0; at < pairs.size(); ++at)
    found.push_back({pairs[at], texts[2 * at] + " and " + texts[2 * at + 1]});
  return found;
}

void warn_of_lookalikes(const std::vector<Lookalikes>& pairs) {
  if (pairs.empty()) return;
  std::vector<std::string> named;
  named.reserve(pairs.size());
  for (const Lookalikes& pair : pairs) named.push_back(pair.named);
  warn("tickers that differ only in case or a final dot are kept apart: " + format_list(named, 5));
}

void require_utf8(const std::vector<std::string>& names, const std::string& place) {
  const auto foreign = std::ranges::find_if_not(names, is_utf8);
  if (foreign == names.end()) return;
  std::string shown = *foreign;
  std::ranges::replace_if(
      shown, [](unsigned char c) { return c > 127; }, '?');
  throw InputError(
      phrase("{}: the name '{}' is not UTF-8 text; save it as that, or give its encoding, such as "
             "<--encoding cp1252>",
             place, shown));
}

void require_distinct(const std::vector<std::string>& names, const std::string& place) {
  const Comm alone;
  require_distinct(alone, Names(alone.partition(std::ssize(names)), names), place);
}

void require_distinct(const Comm& comm, const Names& names, const std::string& place) {
  if (!names.given()) return;
  comm.agree([&] {
    for (Index i = names.mine().begin; i < names.mine().end; ++i) {
      if (names[i].empty())
        throw InputError(
            fmt::format("{}: instrument {} has no name, though others do", place, i + 1));
    }
  });
  const auto pairs = names.repeats(comm, [](std::string name) { return name; });
  if (pairs.empty()) return;
  throw InputError(fmt::format("{}: duplicate ticker '{}'; remove or rename one of the two", place,
                               names.of(comm, {pairs[0][0]})[0]));
}

std::vector<std::string> read_group_names(const InputFile& source,
                                          const std::vector<std::string>& names, Index n) {
  const std::string file = source.path.string();
  std::vector<std::string> groups;
  if (source.format == InputFile::Format::npy) {
    for (const int group : read_npy_groups(source.path)) groups.push_back(std::to_string(group));
  } else if (source.format == InputFile::Format::hdf5) {
    const H5Reader reader(source.path);
    const auto labels = reader.open(source.dataset.empty() ? "/labels" : source.dataset).strings();
    std::vector<std::string> theirs;
    for (const char* name : {"/instruments", "/tickers", "/symbols", "/columns"}) {
      if (theirs.empty() && !names.empty() && reader.has(name))
        theirs = reader.open(name).strings();
    }
    GroupOf group_of;
    for (std::size_t i = 0; i < theirs.size() && theirs.size() == labels.size(); ++i)
      group_of[theirs[i]] = labels[i];
    groups = group_of.empty() ? labels : look_up(group_of, names, n);
  } else {
    groups = look_up(read_group_table(source, names, n), names, n);
    require_utf8(groups, file);
  }
  return checked(std::move(groups), n, file);
}

std::vector<std::string> group_names(const GroupOf& group_of, const std::vector<std::string>& names,
                                     Index n) {
  GroupOf normal;
  for (const auto& [name, group] : group_of) normal[normal_form(name)] = group;
  return checked(look_up(normal, names, n), n, phrase("<--truth>"));
}

}  // namespace symnmf
