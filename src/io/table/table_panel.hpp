#pragma once

// Prices or returns from a table of any form. Each rank keeps only its own instruments.

#include "src/io/panel.hpp"
#include "src/io/table/grid.hpp"

namespace symnmf {

/// Does not communicate.
std::unique_ptr<Panel> read_table_panel(const Comm& comm, std::unique_ptr<Grid> grid,
                                        const ReadOptions& options);
/// One file a ticker. The ranks share the files out. Collective.
std::unique_ptr<Panel> read_folder_panel(const Comm& comm, const std::string& folder,
                                         const std::vector<TableSource>& files,
                                         const ReadOptions& options);

}  // namespace symnmf
