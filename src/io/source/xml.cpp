#include "src/io/source/xml.hpp"

#include <expat.h>
#include <fmt/core.h>

#include <utility>

namespace symnmf {
namespace {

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

}  // namespace

void for_tags(Zip& zip, const std::string& part, const std::function<void(const Tag&)>& visit) {
  const Zip::Member* member = zip.find(part);
  if (member == nullptr) return;
  const std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser(XML_ParserCreate(nullptr),
                                                                       XML_ParserFree);
  TagQueue queue;
  XML_SetUserData(parser.get(), &queue);
  XML_SetElementHandler(parser.get(), TagQueue::on_open, TagQueue::on_close);
  XML_SetCharacterDataHandler(parser.get(), TagQueue::on_text);
  const auto parse = [&](std::string_view bytes) {
    if (XML_Parse(parser.get(), bytes.data(), static_cast<int>(bytes.size()),
                  bytes.empty() ? 1 : 0) != XML_STATUS_OK)
      throw InputError(fmt::format("{} is a damaged workbook: {} in {}", zip.file,
                                   XML_ErrorString(XML_GetErrorCode(parser.get())), part));
    for (const Tag& tag : queue.tags) visit(tag);
    queue.tags.clear();
    return true;
  };
  zip.read(*member, parse);
  parse("");
}

}  // namespace symnmf
