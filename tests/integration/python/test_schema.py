"""The package repeats names that the C++ schema defines. These tests fail if one is forgotten."""

import dataclasses
import inspect
import re
import unittest

from fixture import CHECKOUT, holdfast


def names_in(header, function):
    text = (CHECKOUT / "protocol/schema" / header).read_text()
    body = text.split(f"void {function}(")[1].split("\n}")[0]
    return set(re.findall(r'visit\([^"]*"(\w+)"', body))


def attributes_of(kind):
    return {field.name for field in dataclasses.fields(kind)}


class Schema(unittest.TestCase):
    def test_a_result_has_an_attribute_for_each_key(self):
        self.assertEqual(attributes_of(holdfast.Result) - {"raw", "text"},
                         names_in("result.hpp", "for_each_result_key"))
        self.assertEqual(attributes_of(holdfast.Kernel),
                         names_in("result.hpp", "for_each_kernel_key"))

    def test_each_option_of_a_cell_is_a_keyword_of_execute_or_of_the_session(self):
        options = names_in("request.hpp", "for_each_cell_option")
        self.assertIn("timeout", options)
        for kind in (holdfast.Session, holdfast.AsyncSession):
            keywords = {*inspect.signature(kind).parameters,
                        *inspect.signature(kind.execute).parameters}
            self.assertEqual(options - keywords, set())
