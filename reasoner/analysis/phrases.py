"""Parts of a resident in the ontology's labels."""

from reasoner.grounding.labels import Labels
from reasoner.language import syntax as s

_VERBS = {"=": "is", "!=": "is not"}


def phrase(node: s.Node, labels: Labels) -> str:
    def inner(part: s.Node) -> str:
        return f"({phrase(part, labels)})" if isinstance(part, s.Fold | s.Cases) else phrase(part, labels)

    match node:
        case s.Number():
            return f"{node.value:g}"
        case s.Var():
            return f"?{node.name}"
        case s.Keyword():
            return node.word
        case s.Constant():
            return labels[node.term]
        case s.Fact():
            return labels[node.property]
        case s.Random():
            entities = " and ".join(inner(entity) for entity in node.entities if not isinstance(entity, s.Var))
            return labels[node.variable.term] + f" of {entities}" * bool(entities) + _when(node.step, labels)
        case s.Compare(
            left=s.Count(condition=s.Unary(symbol="not", operand=every)), symbol="<=", right=s.Number(value=0)
        ):
            return f"all {inner(every)}"
        case s.Compare(left=s.Count(condition=some), symbol=">", right=s.Number(value=0)):
            return f"any {inner(some)}"
        case s.Compare():
            return f"{inner(node.left)} {_VERBS.get(node.symbol, node.symbol)} {inner(node.right)}"
        case s.Count():
            return f"the count of {inner(node.condition)}"
        case s.Unary():
            return f"{'minus' if node.symbol == 'neg' else node.symbol} {inner(node.operand)}"
        case s.Fold():
            return " ".join([inner(node.first), *(f"{symbol} {inner(operand)}" for symbol, operand in node.rest)])
    return "a formula"


def _when(step: s.Node | None, labels: Labels) -> str:
    match step:
        case None | s.Lag(amount=s.Number(value=0)):
            return ""
        case s.Lag(amount=s.Number(value=1)):
            return " a step before"
        case s.Lag():
            return f" {phrase(step.amount, labels)} steps before"
    return " at the latest step" if isinstance(step, s.Keyword) else f" at step {phrase(step, labels)}"
