#include "actors/session/notebook_syntax.hpp"

#include <gtest/gtest.h>

namespace holdfast {
namespace {

TEST(NotebookSyntax, EveryFormThatTheRunnerTranslatesAsksForThePackForMagics) {
  for (const char* code :
       {"!ls", "x = 1\r\n  %time f()", "a, b =!ls", "x = %pwd", "len?", "len?? \nx", "?len",
        "# note\n%%bash\nls", "pip install x", ">>> 1", "In [1]: 1", "?", "pycat a.py",
        "\n# note\n  x = 1", "get_ipython().system('ls')"}) {
    EXPECT_TRUE(may_use_magics(code)) << code;
  }
}

TEST(NotebookSyntax, PlainPythonDoesNotAskForThePackForMagics) {
  for (const char* code : {"", "# note", "x = 5 % 2", "x != 1", "print('what?')", "if x:\n  y"}) {
    EXPECT_FALSE(may_use_magics(code)) << code;
  }
}

TEST(NotebookSyntax, ALibraryThatDrawsAsksForThePackForDisplays) {
  EXPECT_TRUE(may_use_notebook_displays("import plotly.express as px"));
  EXPECT_FALSE(may_use_notebook_displays("import os"));
}

} // namespace
} // namespace holdfast
