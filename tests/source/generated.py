"""Random configs in many styles, and random edits of their trees."""

import itertools

from mmmigrate.source.tree import ConfigDict, clone, offset, replacing, walk

SETTINGS = ("model", "data", "optimizer", "total_epochs", "runner", "work_dir", "custom_hooks")
KEYS = ["type", "size", "head", "loss", "steps", "scale", "norm", "path", "extra"]


class Author:
    """Writes a config with habits of its own."""

    def __init__(self, random, tag="c", settings=SETTINGS[:5]):
        self.random, self.tag, self.settings = random, tag, settings
        self.unit = random.choice(["    ", "    ", "  ", "\t"])
        self.tables, self.numbers, self.lists = [], [], []
        self.count = itertools.count()

    def maybe(self, chance):
        return self.random.random() < chance

    def comment(self):
        return f"# {self.tag}{next(self.count)} {self.random.choice(['é 表', 'a, b)', 'it(s', ''])}".rstrip()

    def scalar(self):
        n = self.random.randint(2, 99)
        forms = [f"{n}", f"1.0 / {n}", f"'s{n}#'", f'"é{n}"', "True", "None", f"-{n}e-3", f"({n})", "'a' 'b'"]
        forms += [
            "'''two\n  lines'''",
            f"os.path.join('d', '{n}')",
            f"len('ab') + {n}",
            f"{n} if True else 0",
        ]
        for name in self.numbers:
            forms += [name, f"{name} + 1", f"{name} * 2", f"f'x{{{name}}}'"]
        return self.random.choice(forms)

    def value(self, depth, indent):
        roll = self.random.random()
        if depth > 2 or roll < 0.45:
            return self.scalar()
        if roll < 0.55 and self.tables + self.lists:
            name = self.random.choice(self.tables + self.lists)
            return self.random.choice([name, name, f"copy.deepcopy({name})", f"{name} if 1 else None"])
        if roll < 0.6:
            return "[dict(type='T', size=i * 2, scale=3) for i in range(3)]"
        if roll < 0.63 and self.lists:
            return self.random.choice(["{} + [1]", "[0, *{}]", "{}[:1]"]).format(
                self.random.choice(self.lists)
            )
        return self.table(depth, indent) if roll < 0.85 else self.sequence(depth, indent)

    def sequence(self, depth, indent, brackets=None):
        items = [self.value(depth + 1, indent + self.unit) for _ in range(self.random.randint(0, 4))]
        opening, closing = brackets or self.random.choice(["[]", "()"])
        return self.laid_out(opening, items, closing, indent, comma=opening == "(" and len(items) == 1)

    def table(self, depth, indent):
        braces = self.maybe(0.2)
        keys = self.random.sample(KEYS, self.random.randint(0, 5))
        joiner = self.random.choice(["{}=", "{}=", "{} = "]) if not braces else "'{}': "
        items = [joiner.format(key) + self.value(depth + 1, indent + self.unit) for key in keys]
        if self.maybe(0.1):
            items.append("**spread")
        return self.laid_out(*(("{", items, "}") if braces else ("dict(", items, ")")), indent)

    def laid_out(self, opening, items, closing, indent, comma=False):
        comma = bool(items) and (comma or self.maybe(0.3))
        if self.maybe(0.4):
            return opening + self.random.choice([", ", ","]).join(items) + "," * comma + closing
        inner, text = indent + self.unit, opening
        for index, item in enumerate(items):
            if self.maybe(0.85):
                text += f"  {self.comment()}" * self.maybe(0.2) + "\n" * (1 + self.maybe(0.05))
                text += f"{inner}{self.comment()}\n" * self.maybe(0.15) + inner
            text += item + "," * (comma or index < len(items) - 1)
        if self.maybe(0.4):
            text += f"  {self.comment()}" * self.maybe(0.3) + f"\n{inner}{self.comment()}" * self.maybe(0.2)
            text += f"\n{indent}"
        return text + closing

    def helper(self):
        name = f"{self.tag}_helper{next(self.count)}"
        kind, text = self.random.choice(
            [
                (self.numbers, lambda: str(self.random.randint(2, 9))),
                (self.tables, lambda: self.table(1, "")),
                (self.lists, lambda: self.sequence(1, "", "[]")),
            ]
        )
        statement = f"{name} = {text()}"
        kind.append(name)
        return statement

    def change(self, name):
        key = self.random.choice(KEYS)
        forms = [
            f"{name}['{key}'] = {self.value(2, '')}",
            f"{name}.update({key}={self.scalar()})",
            f"{name}.pop('{key}', None)",
            f"for k in ('size', 'path'):\n{self.unit}{name}[k] = 5",
            f"if len('a'):\n{self.unit}{name}['{key}'] = 7\nelse:\n{self.unit}pass",
            f"{name}['{key}'] = [1]; {name}['{key}'].append(2)",
        ]
        return self.random.choice(forms)

    def config(self):
        statements, defined = ["import copy, os", "spread = dict(mean=[1, 2], std=3)"], []
        for name in self.settings:
            statements += [self.helper() for _ in range(self.random.randint(0, 2))]
            if name == "total_epochs":
                statements.append("total_epochs = 12")
                self.numbers.append(name)
                continue
            statements.append(f"{name} = {self.table(0, '')}")
            defined.append(name)
            if self.maybe(0.2):
                statements.append(self.change(self.random.choice(defined + self.tables)))
        text = ""
        for statement in statements:
            text += "\n" * self.maybe(0.2) + f"{self.comment()}\n" * self.maybe(0.3)
            text += statement + f"  {self.comment()}" * self.maybe(0.2) + "\n"
        return text.rstrip("\n") if self.maybe(0.1) else text


def new_value(random):
    values = [7, -1.5, float("inf"), 'it\'s "x"\n\\', "{{ fileDirname }}", None, False, (), (1,), range(2)]
    values += [list(range(40)), dict(type="New", inner=[dict(a=1)] * 9), {"a-b": 1, 2: 3, "class": 4}, {}]
    return random.choice(values)


def edit(random, tree):
    """One edit of the kinds that rules make."""
    tables = walk(tree)
    table, other = random.choice(tables), random.choice(tables)
    names = SETTINGS if table is tree else [*KEYS, "renamed"]
    key, name = random.choice(list(table) or [None]), random.choice(names)
    value, kind = table.get(key), random.randrange(9)
    if key is None or kind == 0:
        table.put(name, new_value(random), at=key)
    elif kind == 1:
        del table[key]
    elif kind == 2 and name != key:
        table.rename(key, name)
    elif kind == 3 and other is not table and not any(other is inner for inner in walk(value)):
        table.move(key, other, random.choice(SETTINGS if other is tree else KEYS))
    elif kind == 4 and other is not tree:
        other["copy"] = clone(value)
    elif kind == 5 and table is not tree:
        wrapper = ConfigDict(type="Wrapper")
        table.move(key, wrapper)
        table[name] = wrapper
    elif isinstance(value, list):
        random.choice([value.reverse, lambda: value.insert(1, 8), lambda: value and value.pop(0)])()
    elif isinstance(value, int) and not isinstance(value, bool):
        table[key] = offset(value, -1)
    else:
        table[key] = replacing(value, new_value(random))
