#pragma once

#include "src/io/panel.hpp"
#include "src/series/series.hpp"

namespace symnmf {

/// What open_series() makes of a file's panel. `source` is its name in messages. Collective.
std::unique_ptr<Series> series_of(const Comm& comm, std::unique_ptr<Panel> panel,
                                  const std::string& source, const ReadOptions& options);

}  // namespace symnmf
