"""Three public data sets, each with a judge of added pairs that knows its language."""

import json
import re
from collections import Counter, defaultdict

from data_prep.base.pairs import Pair


def nested(text):
    """Read an s-expression as lists."""
    stack = [[]]
    for token in re.findall(r"[()]|[^\s()]+", text):
        if token == "(":
            stack.append([])
        elif token == ")":
            stack[-2].append(stack.pop())
        else:
            stack[-1].append(token)
    return stack[0][0]


def lists_in(term):
    if isinstance(term, list):
        yield term
        for child in term:
            yield from lists_in(child)


def tab_separated(path):
    return [Pair.of(*line.split("\t")) for line in path.read_text().splitlines()]


class Overnight:
    """A pair is wrong if its form is ill typed, or if only one side names some value.

    A few published forms are ill typed. Their faults are allowed.
    """

    RANGES = {"rent": "dollar", "size": "square_feet", "posting_date": "date"}
    RANGES |= {"neighborhood": "neighborhood", "housing_type": "housing"}
    FLAGS = {"allows_cats", "allows_dogs", "has_private_bath", "has_private_room"}
    NAMES = {
        "allows_cats": "cat|pet",
        "allows_dogs": "dog|pet",
        "en.neighborhood.midtown_west": "mid",
        "en.neighborhood.chelsea": "chelsea",
        "en.housing_unit.123_sesame_street": "sesame|123",
        "en.housing_unit.900_mission_ave": "mission",
        "en.housing.condo": "condo",
        **{number: number for number in ("800", "1000", "1500", "2000")},
    }

    def __init__(self, folder):
        self.train = tab_separated(folder / "overnight/housing_train.tsv")
        self.test = tab_separated(folder / "overnight/housing_test.tsv")
        self.allowed = set().union(*map(self.faults, self.train + self.test))

    def is_wrong(self, pair):
        source = " ".join(pair.source)
        said = {token for token, pattern in self.NAMES.items() if re.search(pattern, source)}
        written = self.NAMES.keys() & pair.target
        is_lost = bool(said - written) and "pet" not in source
        return is_lost or not written <= said or not self.faults(pair) <= self.allowed

    def faults(self, pair):
        faults = set()
        self.type_of(nested(" ".join(pair.target)), faults)
        return faults

    def type_of(self, term, faults):
        if isinstance(term, str):
            return term.split(".")[1] if term.startswith("en.") else f"token {term}"
        if term[0] == "string":
            name = "".join(term[1:])
            if name in self.RANGES or name in self.FLAGS:
                return "housing_unit", self.RANGES.get(name, "flag")
            kinds = {"min": "extreme", "max": "extreme", "sum": "total", "avg": "total"}
            return "comparison" if re.fullmatch("[<>=!]+", name) else kinds.get(name, name)
        if term[0] != "call":
            text = " ".join(map(str, term))
            if re.fullmatch(r"number \d+( en\.(dollar|square_feet))?|date 2015 \d \d", text):
                return term[-1][3:] if "en." in text else term[0]
            faults.add(text)
            return None
        types = [self.type_of(argument, faults) for argument in term[2:]]
        result = self.result(term[1].removeprefix("SW."), *types)
        if result is None:
            faults.add((term[1], *types))
            return types[0] if types else None
        return result

    @staticmethod
    def result(function, *types):
        numeric = ("dollar", "square_feet", "date")
        match function, *types:
            case "listValue" | "singleton", str(kind) if kind != "comparison":
                return kind
            case ".size", str():
                return "number"
            case "concat", str(kind), other if other == kind:
                return kind
            case "reverse", (domain, kind):
                return kind, domain
            case "ensureNumericProperty", (domain, kind) if kind in numeric:
                return domain, kind
            case "ensureNumericEntity", kind if kind in numeric:
                return kind
            case "aggregate", "total", kind if kind in numeric:
                return kind
            case "getProperty", str(kind), "!type":
                return kind
            case "getProperty", kind, (domain, result) if domain == kind:
                return result
            case "filter", kind, (domain, "flag") if domain == kind:
                return kind
            case "filter", kind, relation, "comparison", value if relation == (kind, value):
                return kind
            case "superlative", kind, "extreme", (domain, value) if domain == kind:
                return kind if value in numeric else None
            case "countSuperlative", kind, "extreme", (domain, value), *rest if domain == kind:
                return kind if rest in ([], [value]) else None
            case "countComparative", kind, (domain, value), "comparison", "number", *rest:
                return kind if domain == kind and rest in ([], [value]) else None
        return None


class Pizza:
    """A pair is wrong if its order is malformed, or if the two sides name other things.

    The phrase for each value is read from the data's own trees over the sources.
    """

    NEGATION = r"no|not|without|hold|avoid|dont|don't|skip|leave|hate|never|nor|except"

    def __init__(self, folder):
        self.phrases, votes, totals = {}, defaultdict(Counter), Counter()
        subsets = {}
        for subset in ("dev", "test"):
            lines = (folder / f"pizza/PIZZA_{subset}.json").read_text().splitlines()
            rows = [{key.split(".")[1]: v for key, v in json.loads(x).items()} for x in lines]
            subsets[subset] = [Pair.of(row["SRC"], row["EXR"]) for row in rows]
            for row in rows:
                values = self.values(nested(row["EXR"]))
                totals.update(values)
                for slot, phrase in self.values(nested(row["TOP"])):
                    votes[phrase].update(value for value in values if value[0] == slot)
        for phrase, counts in votes.items():
            if counts and phrase not in ("can", "just one"):
                self.phrases[phrase] = max(counts, key=lambda v: (counts[v], -totals[v]))
        self.train, self.test = subsets["dev"], subsets["test"]
        terms = [nested(" ".join(pair.target)) for pair in self.train + self.test]
        self.nestings = {each for term in terms for each in self.nestings_of(term)}
        longest_first = sorted(self.phrases, key=len, reverse=True)
        self.pattern = re.compile(rf"(?<!\S)({'|'.join(map(re.escape, longest_first))})(?!\S)")

    @staticmethod
    def values(term):
        plain = (each for each in lists_in(term) if all(isinstance(x, str) for x in each))
        return {(each[0], " ".join(each[1:])) for each in plain}

    @staticmethod
    def nestings_of(term):
        for parent in lists_in(term):
            yield from ((parent[0], c[0] if isinstance(c, list) else None) for c in parent[1:])

    def is_wrong(self, pair):
        term, source = nested(" ".join(pair.target)), " ".join(pair.source)
        for order in lists_in(term):
            slots = Counter(child[0] for child in order[1:] if isinstance(child, list))
            if order[0] in ("PIZZAORDER", "DRINKORDER") and (
                slots["NUMBER"] != 1 or slots["SIZE"] > 1 or slots["DRINKTYPE"] > 1
            ):
                return True
        written, unsaid = self.values(term), {("NUMBER", "1"), ("CONTAINERTYPE", "CAN")}
        said = {self.phrases[phrase] for phrase in self.pattern.findall(source)}
        negated = set().union(*(self.values(each) for each in lists_in(term) if each[0] == "NOT"))
        _, *after = re.split(rf"(?<!\S)(?:{self.NEGATION})(?!\S)", source, maxsplit=1)
        later = [self.phrases[phrase] for phrase in self.pattern.findall("".join(after))]
        first = [value for value in later if value[0] in ("TOPPING", "STYLE")][:1]
        return (
            not set(self.nestings_of(term)) <= self.nestings
            or said - unsaid != written - unsaid
            or not set(first) <= negated <= set(later)
        )


class Tense:
    """A pair is wrong if its source is no sentence, or if its target is not what was asked for."""

    def __init__(self, folder):
        pairs = tab_separated(folder / "tense/tense.dev")
        self.train, self.test = pairs[:800], pairs[800:]
        self.forms = defaultdict(set)
        for pair in pairs:
            if pair.source[-1] == "PRESENT":
                for word, token in zip(pair.source, pair.target, strict=False):
                    if word != token or word == "read":
                        self.forms[word].add(token)
        self.determiners = {pair.source[0] for pair in pairs}
        self.nouns = {pair.source[1] for pair in pairs}

    def is_wrong(self, pair):
        words, present = list(pair.source), []

        def take(allowed):
            if words[0] not in allowed:
                raise IndexError
            present.append(words.pop(0))
            return present[-1]

        def verb(is_plural):
            forms = sorted(self.forms[take(self.forms)], key=len)
            present[-1] = forms[0] if is_plural else forms[-1]

        def noun_phrase():
            take(self.determiners)
            noun = take(self.nouns)
            is_plural = noun.endswith("s") and not noun.endswith("us")
            if words[0] in ("that", "who"):
                take(words)
                if words[0] in self.determiners:
                    verb(noun_phrase())
                else:
                    verb_phrase(is_plural)
            elif words[0] not in (".", *self.forms, *self.determiners, *self.nouns):
                take(words)
                noun_phrase()
            return is_plural

        def verb_phrase(is_plural):
            verb(is_plural)
            if words[0] in self.determiners:
                noun_phrase()

        try:
            verb_phrase(noun_phrase())
            take(".")
        except IndexError:
            return True
        expected = {"PAST": pair.source[:-1], "PRESENT": tuple(present)}
        return pair.target != expected.get(" ".join(words))
