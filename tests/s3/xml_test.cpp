#include "shardwell/device/detail/s3/xml.hpp"

#include <gtest/gtest.h>

namespace shardwell::detail::s3 {
namespace {

TEST(S3Xml, ReadsTextWhateverItsNamespaceAndEscapes) {
  const XmlElement root = parse_xml(as_block(
      "\n <?xml version='1.0'?><s:A xmlns:s='urn:x'><s:B> a&amp;&#x62;<![CDATA[<]]></s:B></s:A>"));
  EXPECT_EQ(root.name, "A");
  EXPECT_EQ(root.text_of("B"), " a&b<");
  EXPECT_EQ(root.text_of("C"), "");
}

TEST(S3Xml, TakesNothingFromADocumentThatIsCutShortDeepOrHasADtd) {
  std::string deep = "x";
  for (int i = 0; i < 100; ++i) deep = "<A>" + deep + "</A>";
  for (const std::string& document :
       std::initializer_list<std::string>{"", "words", "<A><B>x</B>", "<A/><A/>",
                                          "<!DOCTYPE A [<!ENTITY e 'x'>]><A>&e;</A>", deep}) {
    const XmlElement root = parse_xml(as_block(document));
    EXPECT_TRUE(root.name.empty() && root.children.empty()) << document;
  }
}

}  // namespace
}  // namespace shardwell::detail::s3
