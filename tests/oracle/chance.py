"""Drawing by rejection: propose something, and throw it away unless the language gives it one clear meaning."""


class Rejected(Exception):
    """The draft is invalid, too large, at the mercy of rounding, or something on which the language is silent."""


def require(holds, reason):
    if not holds:
        raise Rejected(reason)


def one_of(rng, items):
    require(len(items) > 0, "nothing to choose from")
    return rng.choice(items)


def some_of(rng, items, least=1, most=None):
    require(len(items) >= least, "too few to choose from")
    return rng.sample(items, rng.randint(least, min(most or len(items), len(items))))


def shuffled(rng, items):
    items = list(items)
    rng.shuffle(items)
    return items


def pick(rng, *options):
    """Call one of the (weight, function) options, and another whenever that one is rejected."""
    options = [option for option in options if option[0]]
    while options:
        (index,) = rng.choices(range(len(options)), [weight for weight, _ in options])
        try:
            return options.pop(index)[1]()
        except Rejected:
            continue
    raise Rejected("every option was rejected")


def retry(attempts, function, *arguments):
    for _ in range(attempts - 1):
        try:
            return function(*arguments)
        except Rejected:
            continue
    return function(*arguments)
