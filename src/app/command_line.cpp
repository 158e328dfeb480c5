#include "src/app/command_line.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cstdlib>
#include <sstream>

namespace symnmf::app {
namespace {

constexpr Command report{"report", "Turn an output folder into an HTML page and figures", "DIR",
                         "The folder that cluster, factor or monitor wrote", nullptr};

std::string overview() {
  std::string text =
      "Clusters financial instruments by symmetric NMF of their dependence matrix.\n"
      "Usage: [mpiexec -n RANKS] symnmf COMMAND [OPTIONS]\n\nCommands:\n";
  std::vector<Command> all = commands();
  all.push_back(report);
  for (const Command& command : all)
    text += fmt::format("  {:<10}{}\n", command.name, command.purpose);
  return text +
         "\nTry: symnmf cluster planted:2000 -o out\nMore: symnmf COMMAND --help, symnmf "
         "--version\n";
}

class DeckReader : public CLI::ConfigTOML {
 public:
  DeckReader(const Command& command, CommandLine& line) : command_(command), line_(line) {}

  std::vector<CLI::ConfigItem> from_config(std::istream& input) const override {
    line_.deck_text.assign(std::istreambuf_iterator<char>(input), {});
    std::istringstream text(line_.deck_text);
    std::vector<CLI::ConfigItem> items;
    for (CLI::ConfigItem item : CLI::ConfigTOML::from_config(text)) {
      if (item.name == "++" || item.name == "--") continue;  // CLI11's marks around a section
      const std::string key = item.fullname();
      const bool of_the_program = (key == "input" && *command_.input != '\0') ||
                                  (key == "json" && command_.name == std::string("plan"));
      if (!of_the_program && !takes_deck_key(command_, *line_.request, key)) continue;
      std::replace(item.name.begin(), item.name.end(), '_', '-');
      if (item.inputs.size() > 1) item.inputs = {CLI::detail::join(item.inputs, ",")};
      items.push_back(item);
    }
    return items;
  }

 private:
  const Command& command_;
  CommandLine& line_;
};

/// The program always writes its results, where the library need not.
void insist_on_output(OptionTable& options) {
  Option* output = options.find("output");
  if (output == nullptr) return;
  output->required = output->placeholder != "DIR";
  output->set = [set = output->set](const std::string& path) { set(path.empty() ? "./" : path); };
  if (!output->required) output->set(output->shown_default = "symnmf-out");
}

bool job_was_requeued() {
  const char* restarts = std::getenv("SLURM_RESTART_COUNT");
  return restarts != nullptr && std::strtol(restarts, nullptr, 10) > 0;
}

void declare(CLI::App& app, const Option& row) {
  const std::string flags = (row.letter == 0 ? "--" : fmt::format("-{},--", row.letter)) + row.name;
  CLI::Option* option = row.is_toggle() ? app.add_flag(flags) : app.add_option(flags);
  option->description(row.help)->group(row.section)->required(row.required);
  if (row.is_toggle()) return;
  if (row.repeats) option->multi_option_policy(CLI::MultiOptionPolicy::Join)->delimiter(',');
  option->type_name(row.choices.empty() ? row.placeholder
                                        : fmt::format("{{{}}}", fmt::join(row.choices, ",")));
  if (!row.required) option->default_str(row.shown_default);
}

void declare_request(CLI::App& app, const Command& command, CommandLine& line) {
  line.request = command.request();
  insist_on_output(line.request->options);
  app.set_config("--config", "", "A TOML deck of options; flags override it")
      ->type_name("DECK.toml");
  app.config_formatter(std::make_shared<DeckReader>(command, line));
  for (const Option& row : line.request->options.rows) declare(app, row);
  if (line.command == "plan") app.add_flag("--json", line.json, "Print JSON");
}

void fill_request(const CLI::App& app, Request& request) {
  for (const Option& row : request.options.rows) {
    const CLI::Option* given = app.get_option("--" + row.name);
    if (given->count() > 0)
      row.set(row.is_toggle() ? fmt::format("{}", given->as<bool>()) : given->as<std::string>());
  }
  if (const CLI::Option* deck = app.get_config_ptr(); deck->count() > 0)
    request.origin.deck = deck->as<std::string>();
}

}  // namespace

CommandLine parse_command_line(const std::vector<std::string>& arguments) {
  if (arguments.empty()) throw InputError("no command given\n\n" + overview());
  CommandLine line{arguments[0]};
  const std::string version = "symnmf " + version_text();
  if (line.command == "--help" || line.command == "-h" || line.command == "help")
    return {.text = overview()};
  if (line.command == "--version") return {.text = version + "\n"};
  const Command& command = line.command == report.name ? report : command_named(line.command);

  CLI::App app(command.purpose, "symnmf " + line.command);
  app.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  app.get_formatter()->column_width(34);
  if (*command.input != '\0')
    app.add_option("input", line.input, command.input_help)
        ->required(*command.input != '[')
        ->type_name(command.input);
  std::vector<std::string> reversed(arguments.rbegin(), arguments.rend() - 1);
  if (command.request != nullptr) {
    declare_request(app, command, line);
    line.request->origin.arguments = arguments;
    // As the first flag, the environment loses to a real one and beats the deck.
    if (const std::string resource = resource_of_environment(); !resource.empty())
      reversed.push_back("--resource=" + resource);
    if (job_was_requeued() && line.request->options.find("resume") != nullptr)
      reversed.emplace_back("--resume");
  }
  app.set_version_flag("--version", version);
  try {
    app.parse(reversed);
    if (line.request) fill_request(app, *line.request);
  } catch (const CLI::CallForHelp&) {
    return {.text = app.help()};
  } catch (const CLI::CallForVersion&) {
    return {.text = version + "\n"};
  } catch (const CLI::ParseError& error) {
    throw InputError(fmt::format("{} (see symnmf {} --help)", error.what(), line.command));
  }
  return line;
}

}  // namespace symnmf::app
