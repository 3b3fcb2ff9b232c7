"""Two common mistakes each give one short compiler error that says what to do."""

import re

import pytest
from programs import ROOT, attempt

PUBLIC_HEADERS = [
    path.relative_to(ROOT / "include").as_posix()
    for path in sorted(ROOT.glob("include/shardwell/**/*.hpp"))
    if not {"detail", "impl"} & set(path.parts)
]
METHODS = {
    "mul": "Element mul(Element, Element) const",
    "div": "Element div(Element, Element) const",
    "inv": "Element inv(Element) const",
    "pow": "Element pow(Element, std::uint64_t) const",
    "multiply": "void multiply(Block, Element, MutableBlock) const",
    "multiply_add": "void multiply_add(Block, Element, MutableBlock) const",
}
# Every place that accepts a backend, here called B.
USES = [
    'Code{"rs:4+2", B{}}',
    "Code{ReedSolomon{4, 2}, B{}}",
    'LinearCode<B>{"rs:4+2"}',
    "LinearCode<B>{ReedSolomon{4, 2}}",
    "field_spec_of(B{})",
    "gf::AnyField{B{}}",
    "gf::compile(B{}, gf::Matrix{{1}})",
    "gf::Composite<B>{}.div(2, 3)",
    "gf::Composite<B>{B{}}.div(2, 3)",
    "gf::Vectorized<B>{}.div(2, 3)",
    'Code{"rs:4+2", gf::Vectorized<B>{B{}}}',
    "gf::find_extension<2>(B{})",
    "gf::is_irreducible<2>(B{}, {1})",
]

each_compiler = pytest.mark.parametrize("compiler", ["g++", "clang++"])


def errors_of(compiler, source, standard, folder):
    """Return the compiler's error lines, and all that it printed."""
    path = folder / "program.cpp"
    path.write_text(source)
    flags = [f"-std={standard}", "-fsyntax-only", "-DSHARDWELL_SEPARATE_KERNELS"]
    output = attempt(compiler, *flags, f"-I{ROOT}/include", path, env={"LC_ALL": "C"}).stdout
    return re.findall(r"error: .*", output), output


def program(header, cases):
    """Return a program with a backend B of its own, and a use of it, for each pair in `cases`."""
    source = f"#include <shardwell/{header}>\nusing namespace shardwell;\n"
    for number, (methods, use) in enumerate(cases):
        members = "".join(f"{method};" for method in methods.values())
        source += f"""namespace case{number} {{
            struct B {{
              static constexpr unsigned kWidth = 8;
              using Element = std::uint8_t;
              {members}
            }};
            void use() {{ (void){use}; }}
            }}"""
    return source


def without(name):
    return {other: method for other, method in METHODS.items() if other != name}


def assert_asks_for_cpp20(compiler, header, standard, folder):
    errors, output = errors_of(compiler, f"#include <{header}>\n", standard, folder)
    assert len(errors) == 1, f"{header}:\n{output}"
    assert "-std=c++20" in errors[0], header


@each_compiler
@pytest.mark.parametrize("standard", ["c++14", "c++17"])
def test_an_older_standard_gives_one_error(compiler, standard, tmp_path):
    assert_asks_for_cpp20(compiler, "shardwell/codes.hpp", standard, tmp_path)


@pytest.mark.full
@each_compiler
def test_an_older_standard_gives_one_error_whichever_header_comes_first(compiler, tmp_path):
    assert "shardwell/archive.hpp" in PUBLIC_HEADERS
    # clang parses on after the error, for a second a header. The order of includes is the same.
    for header in PUBLIC_HEADERS[:: 10 if compiler == "clang++" else 1]:
        assert_asks_for_cpp20(compiler, header, "c++17", tmp_path)


@each_compiler
def test_the_error_names_the_method_that_a_backend_lacks_or_misdeclares(compiler, tmp_path):
    flawed = [(name, without(name)) for name in METHODS] + [
        ("mul", METHODS | {"mul": "Element mul(Element, Element)"}),
        ("div", METHODS | {"div": "int div(Element, Element) const"}),
        ("pow", METHODS | {"pow": "Element pow(Element) const"}),
        ("multiply", METHODS | {"multiply": "void multiply(Block, MutableBlock, Element) const"}),
    ]
    cases = [(methods, "gf::AnyField{B{}}") for _, methods in flawed]
    source = program("gf/any_field.hpp", [(METHODS, "gf::AnyField{B{}}"), *cases])
    errors, output = errors_of(compiler, source, "c++20", tmp_path)
    assert len(errors) == len(flawed), output
    for error, (name, _) in zip(errors, flawed, strict=True):
        assert f"a field backend needs: {METHODS[name]}" in error


@pytest.mark.full
@each_compiler
def test_a_flawed_backend_gives_one_short_error_wherever_it_is_passed(compiler, tmp_path):
    source = program("codes.hpp", [(without("div"), use) for use in USES])
    errors, output = errors_of(compiler, source, "c++20", tmp_path)
    assert len(errors) == len(USES), output
    assert all(METHODS["div"] in error for error in errors), output
    assert len(output.splitlines()) < 30 * len(USES), output
