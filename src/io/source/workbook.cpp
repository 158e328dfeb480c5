// The parts of ECMA-376 that hold a sheet's values. expat reads the XML.

#include "src/io/source/workbook.hpp"

#include <expat.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <regex>

#include "src/core/log.hpp"
#include "src/io/dates.hpp"

namespace symnmf {
namespace {

constexpr Index most_sheet_columns = 16384;

struct Tag {
  std::string name;  ///< without its prefix, and with a slash first where it closes
  std::vector<std::pair<std::string, std::string>> attributes = {};
  std::string text = {};  ///< since the tag before

  std::string operator[](std::string_view key) const {
    const auto found = std::find_if(attributes.begin(), attributes.end(),
                                    [&](const auto& a) { return a.first == key; });
    return found == attributes.end() ? "" : found->second;
  }
};

/// expat's callbacks only queue tags, since an exception must not pass through C.
struct TagQueue {
  static std::string unprefixed(std::string_view name) {
    return std::string(name.substr(name.find(':') + 1));
  }
  static void on_open(void* self, const char* name, const char** pairs) {
    Tag& tag = static_cast<TagQueue*>(self)->add(unprefixed(name));
    for (; *pairs != nullptr; pairs += 2)
      tag.attributes.emplace_back(unprefixed(pairs[0]), pairs[1]);
  }
  static void on_close(void* self, const char* name) {
    static_cast<TagQueue*>(self)->add(fmt::format("/{}", unprefixed(name)));
  }
  static void on_text(void* self, const char* bytes, int count) {
    static_cast<TagQueue*>(self)->text.append(bytes, count);
  }
  Tag& add(std::string name) {
    return tags.emplace_back(Tag{std::move(name), {}, std::exchange(text, {})});
  }

  std::vector<Tag> tags;
  std::string text;
};

/// Until `visit` returns false. A part that is absent has no tags.
void for_tags(Zip& zip, const std::string& part, const std::function<bool(const Tag&)>& visit) {
  const Zip::Member* member = zip.find(part);
  if (member == nullptr) return;
  const std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser(XML_ParserCreate(nullptr),
                                                                       XML_ParserFree);
  TagQueue queue;
  XML_SetUserData(parser.get(), &queue);
  XML_SetElementHandler(parser.get(), TagQueue::on_open, TagQueue::on_close);
  XML_SetCharacterDataHandler(parser.get(), TagQueue::on_text);
  const auto parse = [&](std::string_view bytes, bool last) {
    if (XML_Parse(parser.get(), bytes.data(), static_cast<int>(bytes.size()), last ? 1 : 0) !=
        XML_STATUS_OK)
      throw InputError(fmt::format("{} is a damaged workbook: {} in {}", zip.file,
                                   XML_ErrorString(XML_GetErrorCode(parser.get())), part));
    const std::vector<Tag> tags = std::exchange(queue.tags, {});
    return std::all_of(tags.begin(), tags.end(), visit);
  };
  bool wanted = true;
  zip.read(*member, [&](std::string_view bytes) { return wanted = parse(bytes, false); });
  if (wanted) parse("", true);
}

/// The text of a string's runs, without their phonetic guides.
struct Runs {
  void add(const Tag& tag) {
    phonetic = tag.name == "rPh" || (phonetic && tag.name != "/rPh");
    if ((tag.name == "/t" || tag.name == "/v") && !phonetic) text += tag.text;
  }
  std::string text;
  bool phonetic = false;
};

/// Of a reference such as AB12, from 0.
Index column_of_reference(std::string_view reference) {
  Index column = 0;
  for (const char c : reference.substr(0, 3))
    column = c >= 'A' && c <= 'Z' ? 26 * column + (c - 'A' + 1) : column;
  return std::min(column, most_sheet_columns) - 1;
}

class Workbook {
 public:
  Workbook(Zip& zip, const std::string& name) : zip_(zip) {
    find_sheet(name);
    find_date_styles();
    Runs runs;
    for_tags(zip, "xl/sharedStrings.xml", [&](const Tag& tag) {
      runs.add(tag);
      if (tag.name == "/si") strings_.push_back(std::exchange(runs, {}).text);
      return true;
    });
  }

  void read(const TakeBytes& take) const {
    Index width = 0;
    std::vector<std::string> cells;
    Tag cell;
    Runs runs;
    for_tags(zip_, part_, [&](const Tag& tag) {
      runs.add(tag);
      if (tag.name == "dimension")
        width = column_of_reference(tag["ref"].substr(tag["ref"].find(':') + 1)) + 1;
      if (tag.name == "c") std::tie(cell, runs) = std::pair(tag, Runs());
      if (tag.name == "/c") {
        cells.resize(std::max(std::ssize(cells), column_of_reference(cell["r"])));
        cells.push_back(text_of(cell, runs.text));
      }
      if (tag.name != "/row") return true;
      cells.resize(width = std::max({width, std::ssize(cells), Index{1}}));
      std::string line;
      for (const std::string& text : std::exchange(cells, {})) line += text + ',';
      line.back() = '\n';
      return take(line);
    });
  }

 private:
  void find_sheet(const std::string& name) {
    std::vector<std::string> names;
    std::string link;
    for_tags(zip_, "xl/workbook.xml", [&](const Tag& tag) {
      if (tag["date1904"] == "1" || tag["date1904"] == "true") days_to_1970_ = 24107;
      if (tag.name != "sheet") return true;
      const bool shown = tag["state"].empty() || tag["state"] == "visible";
      names.push_back(tag["name"]);
      if (link.empty() && (name.empty() ? shown : tag["name"] == name)) link = tag["id"];
      return true;
    });
    for_tags(zip_, "xl/_rels/workbook.xml.rels", [&](const Tag& tag) {
      if (!link.empty() && tag["Id"] == link)
        part_ = tag["Target"].starts_with('/') ? tag["Target"].substr(1)
                                               : fmt::format("xl/{}", tag["Target"]);
      return true;
    });
    if (zip_.find(part_) == nullptr)
      throw InputError(
          fmt::format("{} has no sheet '{}'; it has {}", zip_.file, name, format_list(names)));
  }

  /// A date is a number in a style whose format is one of the built-in dates, or shows days or
  /// hours.
  void find_date_styles() {
    static const std::regex literal(R"("[^"]*"|\[[^\]]*\]|\\.)");
    std::map<std::string, bool> custom;
    bool of_cells = false;
    for_tags(zip_, "xl/styles.xml", [&](const Tag& tag) {
      if (tag.name == "numFmt")
        custom[tag["numFmtId"]] = std::regex_replace(tag["formatCode"].substr(0, 255), literal, "")
                                      .find_first_of("dyhDYH") != std::string::npos;
      of_cells = tag.name == "cellXfs" || (of_cells && tag.name != "/cellXfs");
      if (!of_cells || tag.name != "xf") return true;
      const Index id = std::strtol(tag["numFmtId"].c_str(), nullptr, 10);
      const bool built_in =
          Range{14, 23}.contains(id) || Range{27, 37}.contains(id) || Range{50, 59}.contains(id);
      dated_.push_back(custom.contains(tag["numFmtId"]) ? custom[tag["numFmtId"]] : built_in);
      return true;
    });
  }

  std::string text_of(const Tag& cell, std::string value) const {
    const auto number = [](const std::string& text) {
      return std::strtoull(text.c_str(), nullptr, 10);
    };
    if (cell["t"] == "s") {
      if (number(value) >= strings_.size())
        throw InputError(zip_.file + " is a damaged workbook: a cell has no string");
      value = strings_[number(value)];
    } else if ((cell["t"].empty() || cell["t"] == "n") && !value.empty()) {
      const double days = std::strtod(value.c_str(), nullptr);
      if (number(cell["s"]) >= dated_.size() || !dated_[number(cell["s"])] ||
          !(std::abs(days) < 1e6))
        return value;
      const std::string time =
          wall_clock(1000 * std::llround((days - days_to_1970_) * 86'400'000), "");
      return days < 1 ? time.substr(time.find('T') + 1) : time;
    }
    static const std::regex quote("\"");
    return fmt::format("\"{}\"", value.find('"') == std::string::npos
                                     ? value
                                     : std::regex_replace(value, quote, "\"\""));
  }

  Zip& zip_;
  std::string part_;
  double days_to_1970_ = 25569;
  std::vector<bool> dated_;  ///< for each style
  std::vector<std::string> strings_;
};

}  // namespace

void read_sheet(Zip& zip, const std::string& name, const TakeBytes& take) {
  Workbook(zip, name).read(take);
}

}  // namespace symnmf
