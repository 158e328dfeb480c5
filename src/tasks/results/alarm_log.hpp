#pragma once

// alarms.csv: each alarm that any run in the folder has shown as `latest`. Rows are only added.

#include "src/tasks/results/own_files.hpp"

namespace symnmf {

class AlarmLog {
 public:
  /// Goes on from the log of the monitor in that folder, or from its last summary if it kept none.
  void resume(const std::filesystem::path& folder);
  /// Adds the alarms that the log does not have for that day yet.
  void add(const Json& latest);

  std::string text = "date,measure,kind,detail\n";
};

}  // namespace symnmf
