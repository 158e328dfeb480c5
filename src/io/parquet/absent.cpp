#include "src/io/table/table_panel.hpp"

namespace symnmf {

void read_arrow_records(const std::filesystem::path& path,
                        const std::function<bool(const Record&)>&) {
  throw InputError(path.string() +
                   " is Parquet or Feather, and this symnmf was built without Apache Arrow. "
                   "Rebuild with it (see docs/install.md), or save the table as CSV or HDF5");
}

std::unique_ptr<Panel> read_arrow_panel(const Comm&, const std::filesystem::path& path,
                                        const ReadOptions&) {
  read_arrow_records(path, {});
  return {};
}

}  // namespace symnmf
