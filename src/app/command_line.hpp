#pragma once

#include "src/tasks/options/commands.hpp"

namespace symnmf::app {

struct CommandLine {
  std::string command;
  std::string input;
  std::unique_ptr<Request> request;  ///< null for `report`, and where there is only text to print
  bool json = false;
  std::string deck_text;
  std::string text;  ///< what --help or --version asks for
};

/// Puts flags, environment and deck together. Throws InputError.
CommandLine parse_command_line(const std::vector<std::string>& arguments);

}  // namespace symnmf::app
