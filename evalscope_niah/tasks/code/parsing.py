"""The functions of a source file, as tree-sitter finds them. Each grammar is a package, so none is downloaded."""

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module

from tree_sitter import Language, Node, Parser

from evalscope_niah.core.sources import FunctionSpan

_SUFFIXES = {
    "python": ".py", "c": ".c", "cpp": ".cc .cpp .cxx .h .hh .hpp", "cuda": ".cu", "c_sharp": ".cs", "dart": ".dart",
    "go": ".go", "java": ".java", "javascript": ".js .cjs .mjs .jsx", "kotlin": ".kt .kts", "php:php": ".php",
    "rust": ".rs", "scala": ".scala", "swift": ".swift", "typescript:typescript": ".ts .mts", "typescript:tsx": ".tsx",
}  # fmt: skip
GRAMMARS = {suffix: grammar for grammar, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_FUNCTIONS = {
    "function_definition", "function_declaration", "function_item", "generator_function_declaration",
    "method_declaration", "method_definition", "constructor_declaration", "local_function_statement",
}  # fmt: skip
_UNNAMED = {"arrow_function", "function_expression"}
_AROUND = {
    "decorated_definition",
    "export_statement",
    "template_declaration",
    "lexical_declaration",
    "variable_declaration",
}
_ABOVE = ("comment", "attribute_item", "annotation", "decorator")


def functions_in(text: str, suffix: str) -> tuple[list[FunctionSpan], list[str]]:
    """The outermost functions that have their lines to themselves, and a name for each definition of any kind."""
    data, spans, names = text.encode(), list[FunctionSpan](), []
    tree, lines = Parser(_language(GRAMMARS[suffix])).parse(data), data.split(b"\n")
    for node in _walk(tree.root_node):
        if node.is_error and suffix == ".py":  # It has no macros, so the file is broken.
            raise ValueError(f"it cannot be parsed at line {node.start_point[0] + 1}")
        if node.is_error:  # A definition may hide there. A name too many is only never asked.
            names += [(each.text or b"").decode() for each in node.children if each.type.endswith("identifier")]
        if (name := _name_of(node)) is None:
            continue
        names.append((name.text or b"").decode())
        first = last = node
        if node.type == "function_body" and node.prev_named_sibling:  # Dart has no node for the whole function.
            first = node.prev_named_sibling
        while first.parent and first.parent.type in _AROUND:
            first = last = first.parent
        before, after = (
            lines[first.start_point[0]][: first.start_point[1]],
            lines[last.end_point[0]][last.end_point[1] :],
        )
        while suffix != ".py" and _is_right_above(first.prev_named_sibling, first, lines):
            first = first.prev_named_sibling or first
        is_outermost = not spans or spans[-1].end <= first.start_point[0]
        if is_outermost and not (node.has_error or before.strip() or re.split(b"//|#", after)[0].strip(b" \t;,")):
            spans.append(FunctionSpan(names[-1], first.start_point[0], name.start_point[0], last.end_point[0] + 1))
    return spans, names


@cache
def _language(grammar: str) -> Language:
    package, _, dialect = grammar.partition(":")
    return Language(getattr(import_module(f"tree_sitter_{package}"), f"language_{dialect}".rstrip("_"))())


def _walk(root: Node) -> Iterator[Node]:
    left = [root]
    while left:
        yield (node := left.pop())
        left += reversed(node.named_children)


def _name_of(node: Node) -> Node | None:
    """None unless the node defines a function that has a name, or assigns one to a name."""
    value = node.child_by_field_name("value") or node.child_by_field_name("right")
    if (
        node.type == "function_body"
        and (signature := node.prev_named_sibling)
        and signature.type.endswith("_signature")
    ):
        node = signature.named_children[-1] if signature.type == "method_signature" else signature
    elif node.type not in _FUNCTIONS and not (value and value.type in _UNNAMED):
        return None
    while node.named_children:
        fields = (node.child_by_field_name(field) for field in ("declarator", "name", "left", "key", "property"))
        node = next(filter(None, fields), node.named_children[-1])
    return node if node.type.endswith(("identifier", "name")) else None


def _is_right_above(other: Node | None, node: Node, lines: list[bytes]) -> bool:
    if other is None or not other.type.endswith(_ABOVE) or other.end_point[0] < node.start_point[0] - 1:
        return False
    return not lines[other.start_point[0]][: other.start_point[1]].strip()
