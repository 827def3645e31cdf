"""Rewrites a script so that its own calls, comparisons and texts pass through a watcher. Lines keep their numbers."""

import ast
import re
from types import CodeType

WATCHER, FILE = "_nissl_watcher", "script.py"
P_NAME = re.compile(r"(?i)(^|[\W_])(p|ps|pv|p[-_ ]?val(ue)?s?)($|[\W_])")
_P_LABEL = re.compile(r"(?i)\bp([-_ ]?val(ue)?|_\w+)?( ?\([^)]*\))?\s*[=:<]?\s*$")
_COMPARISONS = {ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge", ast.Eq: "eq"}
_ARITHMETIC = {ast.Mult: "mul", ast.Div: "truediv", ast.Mod: "mod"}
_READ_THEIR_CALLER = {"super", "locals", "globals", "vars", "dir", "eval", "exec"}


def watched(script: str, shows_expressions: bool) -> CodeType:
    """Compile the script. A notebook `shows_expressions` that stand alone at its top level."""
    tree = _Rewriter().visit(ast.parse(script, FILE))
    for statement in tree.body if shows_expressions else []:
        if isinstance(statement, ast.Expr) and not isinstance(statement.value, ast.Constant):
            statement.value = _hook("shown", statement.value, statement.value)
    return compile(ast.fix_missing_locations(tree), FILE, "exec", dont_inherit=True)


def _hook(name: str, at: ast.expr, *arguments: ast.expr) -> ast.expr:
    function = ast.Attribute(ast.Name(WATCHER, ast.Load()), name, ast.Load())
    call = ast.Call(function, list(arguments), [])
    for node in (call, function, function.value):
        node.lineno = node.end_lineno = at.lineno
        node.col_offset = node.end_col_offset = at.col_offset
    return call


def _if_named_p(name: str, value: ast.expr) -> ast.expr:
    is_p = P_NAME.search(name) and not isinstance(value, ast.Starred | ast.Constant)
    return _hook("called_p", value, value) if is_p else value


class _Rewriter(ast.NodeTransformer):
    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        is_compiled = any(re.search("jit|vectorize", ast.unparse(each)) for each in node.decorator_list)
        return node if is_compiled else self.generic_visit(node)

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        node.value = (
            self._call(node.value, True) if isinstance(node.value, ast.Call) else self.visit(node.value)
        )
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        return self._call(node, False)

    def _call(self, node: ast.Call, stands_alone: bool) -> ast.Call:
        function = node.func
        is_added = isinstance(function, ast.Attribute) and function.attr == "append"
        collection = ast.unparse(function) if is_added else ""
        self.generic_visit(node)
        node.args = [_if_named_p(collection, each) for each in node.args]
        for keyword in node.keywords:
            keyword.value = _if_named_p(keyword.arg or "", keyword.value)
        if not (isinstance(function, ast.Name) and function.id in _READ_THEIR_CALLER):
            node.func = _hook("callee", node, node.func, ast.Constant(stands_alone))
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        if len(node.ops) > 1 or type(node.ops[0]) not in _COMPARISONS:
            return node
        sides = node.left, node.comparators[0]
        is_literal = ast.Constant(any(isinstance(each, ast.Constant) for each in sides))
        return _hook("compare", node, ast.Constant(_COMPARISONS[type(node.ops[0])]), *sides, is_literal)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        name = _ARITHMETIC.get(type(node.op))
        return _hook("compute", node, ast.Constant(name), node.left, node.right) if name else node

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        label = ""
        for part in node.values:
            if isinstance(part, ast.FormattedValue):
                value = _if_named_p("p" if _P_LABEL.search(label) else "", self.visit(part.value))
                part.value = _hook("shown", node, value)
            label = str(part.value) if isinstance(part, ast.Constant) else ""
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        name = ast.unparse(node.targets[0])
        self.generic_visit(node)
        node.value = _if_named_p(name, node.value)
        return node

    def visit_Dict(self, node: ast.Dict) -> ast.AST:
        self.generic_visit(node)
        names = [str(key.value) if isinstance(key, ast.Constant) else "" for key in node.keys]
        node.values = list(map(_if_named_p, names, node.values))
        return node


def names_in(script: str) -> set[str]:
    """Return what may be the names of columns: attributes, strings, and the words of formulas."""
    found = set()
    for node in ast.walk(ast.parse(script)):
        if isinstance(node, ast.Attribute):
            found.add(node.attr)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            found |= {node.value, *(re.findall(r"\w+", node.value) if "~" in node.value else [])}
    return found
