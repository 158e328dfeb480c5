#include <fmt/format.h>

#include "src/app/solve.hpp"

namespace symnmf::app {

std::vector<std::string> numbered(const std::string& prefix, Index count) {
  std::vector<std::string> names(count);
  for (Index i = 0; i < count; ++i) names[i] = prefix + std::to_string(i);
  return names;
}

void write_labels(OutputSet& outputs, const Partition& rows, const std::vector<std::string>& names,
                  const std::vector<int>& labels, const std::vector<float>& margins) {
  outputs.text_in_turn("labels.csv", [&](std::ostream& out) {
    if (rows.rank == 0) out << "instrument,cluster,margin\n";
    for (Index i = 0; i < rows.local(); ++i) {
      out << fmt::format("{},{},{:.4f}\n", csv_cell(instrument_name(names, rows.mine().begin + i)),
                         labels[i], margins[i]);
    }
  });
}

void write_splits(OutputSet& outputs, const Series& series) {
  outputs.text("splits.csv", [&](std::ostream& out) {
    out << "instrument,date,price_before,price_after,ratio\n";
    for (const SuspectedSplit& split : series.splits) {
      out << fmt::format(
          "{},{},{},{},{:.4g}\n", csv_cell(instrument_name(series.names, split.instrument)),
          series.dates.empty() ? std::to_string(split.time + 1) : series.dates[split.time],
          split.before, split.after, split.before / split.after);
    }
  });
}

void write_rows(OutputSet& outputs, const std::string& file, const Partition& rows,
                const std::vector<std::string>& names, const std::vector<std::string>& headings,
                In values) {
  outputs.text_in_turn(file, [&](std::ostream& out) {
    if (rows.rank == 0) {
      out << "instrument";
      for (const std::string& heading : headings) out << ',' << csv_cell(heading);
      out << '\n';
    }
    read_on_host(values, [&](In host) {
      for (Index i = 0; i < host.rows; ++i) {
        std::string line = csv_cell(instrument_name(names, rows.mine().begin + i));
        for (Index j = 0; j < host.cols; ++j) {
          line += ',';
          if (!std::isnan(host(i, j))) fmt::format_to(std::back_inserter(line), "{}", host(i, j));
        }
        out << line << '\n';
      }
    });
  });
}

}  // namespace symnmf::app
