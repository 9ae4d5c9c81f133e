"""SCAN's meaning, read off a command word by word. It shares no code with the generator."""


def interpret(command):
    words = list(command)
    for conjunction in ("and", "after"):
        if conjunction in words:
            at = words.index(conjunction)
            first, second = interpret(words[:at]), interpret(words[at + 1 :])
            return first + second if conjunction == "and" else second + first
    if words[-1] in ("twice", "thrice"):
        return interpret(words[:-1]) * (2 if words[-1] == "twice" else 3)
    verb = words[0].upper()
    act = () if verb == "TURN" else (verb if verb.startswith("ACTION") else f"I_{verb}",)
    if len(words) == 1:
        return act
    side = words[-1].upper()
    turn = (side if side.startswith("DIR") else f"I_TURN_{side}",)
    if len(words) == 2:
        return turn + act
    return {"opposite": turn + turn + act, "around": (turn + act) * 4}[words[1]]
