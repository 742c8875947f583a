#include "cli/terminal.h"

#include <gtest/gtest.h>

namespace nodemark::cli {
namespace {

TEST(Terminal, AlignsColumnsByCharactersAndEscapesControls) {
  EXPECT_EQ(format_table({{"NAME", "NOTE"}, {"é", "\x1b[2J"}, {"longer", ""}}, " "),
            " NAME     NOTE\n é        \\x1b[2J\n longer\n");
}

TEST(Terminal, IndentsJson) {
  EXPECT_EQ(format_json(*parse_json(R"({"a\"": [1, {}], "b": []})")),
            "{\n  \"a\\\"\": [\n    1,\n    {}\n  ],\n  \"b\": []\n}\n");
}

TEST(Terminal, ColoursOnlyWhenEnabled) {
  EXPECT_EQ(Palette{}(Colour::kRed, "x"), "x");
  EXPECT_EQ(Palette{true}(Colour::kRed, "x"), "\x1b[31mx\x1b[0m");
}

}  // namespace
}  // namespace nodemark::cli
