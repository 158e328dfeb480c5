#include "src/tasks/results/findings.hpp"

#include <fmt/compile.h>

#include <cmath>
#include <sstream>

#include "kernels/dense/elementwise.hpp"
#include "src/comm/lists.hpp"
#include "src/core/threads.hpp"

namespace symnmf {
namespace {

template <class T>
double bytes_of(const HostArray<T>& array) {
  std::size_t each = sizeof(T);
  if constexpr (std::is_same_v<T, std::string>) {
    each = 1;
    for (const std::string& text : array.values) each = std::max(each, text.size());
  }
  return static_cast<double>(array.values.size() * each);
}

template <class T>
void write_array(H5Writer& file, const std::string& name, const HostArray<T>& array) {
  if constexpr (std::is_same_v<T, std::string>) {
    file.strings(name, array.values);
  } else {
    file.values(name, array.values, array.cols);
  }
}

}  // namespace

std::vector<std::string> numbered(const std::string& prefix, Index count) {
  std::vector<std::string> names(count);
  for (Index i = 0; i < count; ++i) names[i] = prefix + std::to_string(i);
  return names;
}

void write_lines(std::ostream& out, Index count,
                 const std::function<void(Index, std::string&)>& add) {
  // Batches of lines are formatted side by side, and written in order.
  constexpr Index lines_in_a_batch = 64;
  constexpr Index batches_of_a_thread = 32;
  for_pieces({0, count}, lines_in_a_batch * batches_of_a_thread * thread_count(), [&](Range lines) {
    std::vector<std::string> batches(ceil_div(lines.size(), lines_in_a_batch));
    share_items(std::ssize(batches), least_work_of_a_thread, [&](Index batch) {
      const Index first = lines.begin + batch * lines_in_a_batch;
      std::string text;
      for (Index i = first; i < lines.clamp(first + lines_in_a_batch); ++i) add(i, text);
      batches[batch] = std::move(text);
    });
    for (const std::string& text : batches) out << text;
  });
}

void write_rows(std::ostream& out, In rows, const std::function<std::string(Index)>& first_cell) {
  read_on_host(rows, [&](In host) {
    write_lines(out, host.rows, [&](Index i, std::string& text) {
      text += first_cell(i);
      std::array<char, 24> cell{','};  // the longest is -9999999000000000
      for (Index j = 0; j < host.cols; ++j) {
        char* const digits = &cell[1];
        text.append(cell.data(), std::isnan(host(i, j))
                                     ? digits
                                     : fmt::format_to(digits, FMT_COMPILE("{}"), host(i, j)));
      }
      text += '\n';
    });
  });
}

std::string json_text(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

void Findings::add(const std::string& name, Dataset dataset) {
  const auto kept = std::make_shared<Dataset>(std::move(dataset));
  pieces_.push_back({name, std::visit([](const auto& array) { return bytes_of(array); }, *kept),
                     [name, kept](H5Writer& file) {
                       std::visit([&](const auto& array) { write_array(file, name, array); },
                                  *kept);
                     },
                     [kept] { return std::move(*kept); }});
}

template <class T>
void Findings::add_column(const std::string& name, std::vector<T> local) {
  const auto kept = std::make_shared<const std::vector<T>>(std::move(local));
  pieces_.push_back({name, static_cast<double>(rows_.n) * sizeof(T),
                     [=, this](H5Writer& file) { file.shards(name, rows_, *kept); },
                     [=, this] { return HostArray<T>{comm_.join(*kept)}; }});
}

template void Findings::add_column(const std::string&, std::vector<float>);
template void Findings::add_column(const std::string&, std::vector<int>);

void Findings::add_instruments() {
  const auto own = std::make_shared<HostArray<std::string>>();
  for (Index i = rows_.mine().begin; i < rows_.mine().end; ++i) own->values.push_back(names_[i]);
  pieces_.push_back({"/instruments", comm_.max(bytes_of(*own)) * comm_.size(),
                     [=, this](H5Writer& file) { file.shards("/instruments", rows_, own->values); },
                     [=, this] { return HostArray<std::string>{join_texts(comm_, own->values)}; }});
}

void Findings::add_rows(const std::string& name, Index cols,
                        const std::function<Array<float>()>& fetch) {
  const auto own_rows = [this, fetch] {
    Array<float> local;
    comm_.agree([&] { local = fetch(); });
    return local;
  };
  pieces_.push_back(
      {name, 4 * static_cast<double>(rows_.n * cols),
       [=, this](H5Writer& file) {
         file.shards(name, rows_, own_rows().reshaped(rows_.local(), cols));
       },
       [=, this] {
         Array<float> space;
         return HostArray<float>{
             download(comm_.gather_rows(rows_, own_rows().reshaped(rows_.local(), cols), space)),
             cols};
       }});
}

void Findings::add_rows(const std::string& name, In local) {
  add_rows(name, local.cols, [local] { return clone(local); });
  for (const RepeatedDataset& repeated : repeated_datasets) {
    if (name != repeated.dataset || rows_.n > most_rows_as_text) continue;
    add_table_of_rows(repeated.table, numbered(repeated.heading, local.cols), local);
    tables_.back().repeats_a_dataset = true;
  }
}

void Findings::add_columns(const std::string& name, Index lines,
                           const std::function<const std::vector<int>&(Index)>& line) {
  const auto write = [=, this](H5Writer& file) {
    const H5Handle dataset = file.create_integers(name, lines, rows_.n);
    comm_.agree([&] {
      for (Index i = 0; i < lines; ++i) file.put(dataset, i, rows_.mine().begin, line(i));
    });
  };
  const auto gather = [=, this] {
    HostArray<int> all{{}, rows_.n};
    for (Index i = 0; i < lines; ++i) {
      const std::vector<int> joined = comm_.join(line(i));
      all.values.insert(all.values.end(), joined.begin(), joined.end());
    }
    return all;
  };
  pieces_.push_back({name, 4 * static_cast<double>(lines * rows_.n), write, gather});
}

void Findings::add_table(const std::string& name, Text write) {
  tables_.push_back({name, std::move(write)});
}

void Findings::add_table_by_rank(const std::string& name, const std::string& heading,
                                 const Text& write) {
  const auto with_heading = [=, this](std::ostream& out) {
    if (comm_.root()) out << heading << '\n';
    write(out);
  };
  tables_.push_back({name, with_heading, true});
}

void Findings::add_table_of_rows(const std::string& name, const std::vector<std::string>& headings,
                                 In local) {
  std::string heading = "instrument";
  for (const std::string& text : headings) heading += ',' + csv_cell(text);
  add_table_by_rank(name, heading, [this, local](std::ostream& out) {
    write_rows(out, local, [this](Index i) { return cell_of(i); });
  });
}

std::string Findings::cell_of(Index i) const { return csv_cell(names_[rows_.mine().begin + i]); }

std::string Findings::write(OutputSet& outputs, const std::string& command,
                            const std::function<Json()>& summary) const {
  std::vector<std::string> files{"result.h5"};
  for (const Table& table : tables_) files.push_back(table.name);
  files.emplace_back("summary.json");
  EarlierRun earlier;
  std::filesystem::path subfolder;
  comm_.agree([&] {
    if (!comm_.root()) return;
    earlier = EarlierRun(outputs.folder());
    earlier.require_room_for(files);
    if (!earlier.command.empty() && earlier.command != command)
      subfolder = free_subfolder(outputs.folder(), earlier.command);
  });
  if (const std::string place = comm_.broadcast(subfolder); !place.empty())
    warn(fmt::format("the folder held the results of `{}`, which are now in {}",
                     comm_.broadcast(earlier.command), place));
  in_phase(Phase::write, [&] {
    double bytes = 0;
    for (const Piece& piece : pieces_) bytes += piece.bytes + 1024;
    H5Writer file(comm_, outputs.stage("result.h5"), bytes);
    for (const Piece& piece : pieces_) piece.write(file);
    file.close();
    for (const Table& table : tables_)
      table.by_rank ? outputs.text_by_rank(table.name, table.write)
                    : outputs.text(table.name, table.write);
    outputs.flush();
  });
  Json fields = summary();
  files.insert(files.begin(), stored_work.begin(), stored_work.end());
  std::ranges::sort(files);
  fields["files"] = files;
  std::string text = comm_.broadcast(json_text(fields));
  outputs.text("summary.json", [&](std::ostream& out) { out << text; });
  comm_.agree([&] {
    if (!subfolder.empty()) earlier.move_to(subfolder);
  });
  outputs.commit(earlier.files);
  outputs.remove_leftovers();
  return text;
}

Result Findings::finish(Call& call, const Json& fields) const {
  const auto summarise = [&] { return call.summary(fields); };
  Result result{call.outputs ? write(*call.outputs, call.command, summarise)
                             : comm_.broadcast(json_text(summarise()))};
  comm_.agree([&] { call.drop_checkpoint(); });
  if (!comm_.any(call.machine.gather)) return result;
  for (const Piece& piece : pieces_) result.datasets[piece.name] = piece.gather();
  for (const Table& table : tables_) {
    if (table.repeats_a_dataset) continue;
    std::ostringstream own;
    if (table.by_rank || comm_.root()) table.write(own);
    for (const std::string& part : comm_.gather(own.str())) result.tables[table.name] += part;
  }
  return result;
}

}  // namespace symnmf
