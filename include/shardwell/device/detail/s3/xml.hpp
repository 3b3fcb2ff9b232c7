#pragma once

// Reads the small XML documents of S3 into a tree, with expat.

#include <expat.h>

#include <algorithm>
#include <climits>
#include <cstddef>
#include <memory>
#include <new>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "shardwell/core/bytes.hpp"

namespace shardwell::detail::s3 {

/// An element, without its attributes and its namespace.
struct XmlElement {
  std::string name;
  std::string text;
  std::vector<XmlElement> children;

  /// The first child called `wanted`, or null.
  [[nodiscard]] const XmlElement* find(std::string_view wanted) const {
    const auto found = std::ranges::find(children, wanted, &XmlElement::name);
    return found == children.end() ? nullptr : &*found;
  }

  /// The text of the first child called `wanted`, or "".
  [[nodiscard]] std::string text_of(std::string_view wanted) const {
    const XmlElement* const found = find(wanted);
    return found == nullptr ? "" : found->text;
  }
};

/// Builds the tree of one document from expat's events.
class XmlReader {
 public:
  /// See `parse_xml`.
  XmlElement read(std::string_view document) {
    if (!parser_) throw std::bad_alloc{};
    XML_SetUserData(parser_.get(), this);
    XML_SetElementHandler(
        parser_.get(),
        [](void* self, const char* name, const char**) {
          guarded(self, [&](XmlReader& reader) { return reader.start(name); });
        },
        [](void* self, const char*) {
          guarded(self, [](XmlReader& reader) { return reader.end(); });
        });
    XML_SetCharacterDataHandler(parser_.get(), [](void* self, const char* text, int size) {
      guarded(self, [&](XmlReader& reader) {
        reader.open_.back().text.append(text, static_cast<std::size_t>(size));
        return true;
      });
    });
    XML_SetStartDoctypeDeclHandler(parser_.get(),
                                   [](void* self, const char*, const char*, const char*, int) {
                                     guarded(self, [](XmlReader&) { return false; });
                                   });
    // S3 may send spaces first, to keep the connection alive while it works.
    document.remove_prefix(std::min(document.find_first_not_of(" \t\r\n"), document.size()));
    const bool is_whole = document.size() <= INT_MAX &&
                          XML_Parse(parser_.get(), document.data(),
                                    static_cast<int>(document.size()), 1) == XML_STATUS_OK;
    return is_whole && !is_stopped_ ? std::move(open_.front().children.at(0)) : XmlElement{};
  }

 private:
  static constexpr std::size_t kDeepest = 16;
  static constexpr char kAfterNamespace = '|';

  /// Runs `step` for a callback, and stops the parser if it returns false or runs out of memory.
  template <class Step>
  static void guarded(void* self, Step step) noexcept {
    auto& reader = *static_cast<XmlReader*>(self);
    if (reader.is_stopped_) return;
    try {
      reader.is_stopped_ = !step(reader);
    } catch (const std::bad_alloc&) {
      reader.is_stopped_ = true;
    }
    if (reader.is_stopped_) XML_StopParser(reader.parser_.get(), 0);
  }

  bool start(std::string_view name) {
    open_.emplace_back().name = name.substr(name.rfind(kAfterNamespace) + 1);
    return open_.size() <= kDeepest;
  }

  bool end() {
    XmlElement ended = std::move(open_.back());
    open_.pop_back();
    open_.back().children.push_back(std::move(ended));
    return true;
  }

  std::unique_ptr<std::remove_pointer_t<XML_Parser>, void (*)(XML_Parser)> parser_{
      XML_ParserCreateNS(nullptr, kAfterNamespace), XML_ParserFree};
  /// The document itself, and the elements that have started and not yet ended.
  std::vector<XmlElement> open_ = std::vector<XmlElement>(1);
  bool is_stopped_ = false;
};

/// Returns the root element. It is empty and has no name if the document is malformed, cut short or
/// deeply nested, or has a DTD.
inline XmlElement parse_xml(Block document) { return XmlReader{}.read(as_text(document)); }

/// Returns `<name>text</name>`, with `text` escaped. It must have no control characters.
inline std::string xml_element(const std::string& name, std::string_view text) {
  std::string element = "<" + name + ">";
  for (const char c : text) {
    element += c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : std::string_view{&c, 1};
  }
  return element + "</" + name + ">";
}

}  // namespace shardwell::detail::s3
