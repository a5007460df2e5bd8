"""Random small configs in ordinary Python, whose meaning depends on the environment variable FLAG."""

import re
import textwrap

PRELUDE = "import copy, json, os\n"
FLAG = ["os.getenv('FLAG')", "os.environ.get('FLAG') == '1'", "'FLAG' in os.environ", "not os.getenv('FLAG')"]

# In each form, <kind> is an expression of that kind, and $kind a variable of that kind.
PLAIN = {
    "int": ["2", "3", "5", "8"],
    "text": ["'a'", "'b/'", "'c.json'"],
    "ints": ["[2, 3]", "[<int>, 9]"],
    "names": ["['cat', 'dog']", "['cat', <text>]"],
    "options": ["dict(n=4, k=[1, 6])", "{'n': <int>, 'k': <ints>}"],
    "norm": ["dict(mean=[1, 2, 3], std=[4, 5, 6], to_rgb=True)"],
    "step": ["dict(type='RandomFlip', flip_ratio=0.5)", "dict(type='Resize', img_scale=(<int>, 64))"],
    "steps": ["[<step>]", "[<step>, dict(type='PhotoMetricDistortion')]", "[]"],
    "flag": ["True", "False", "<int> > 3"],
}
FOLLOWED = {
    "int": [
        *(
            "<int> + 1",
            "len(<names>)",
            "$options['n']",
            "sum(<ints>)",
            "max(<ints>)",
            "(w := <int>)",
            "$ints[0]",
        ),
        *("$options.get('m', 7)", "(lambda x: x * 2)(<int>)", "next(iter(<ints>))", "$ints.pop()"),
        *("[f() for f in [lambda: i for i in (1, 2)]][0]", "len($options.keys() & {'n': 0}.keys())"),
    ],
    "text": [
        "<text> + 'x'",
        "f'{$int}_{$text}'",
        "os.path.join(<text>, 'y')",
        "'-'.join(n for n in <names>)",
    ],
    "ints": [
        *("[i * 2 for i in <ints>]", "<ints> + [11]", "list($generator) + [12]", "copy.copy($ints)"),
        *("[a + b for a, b in zip(<ints>, (1, 2))]", "list(sum([(1,), (<int>,)], ()))", "$options['k']"),
        *("sorted(<ints>)", "[*$ints, 13]", "$ints[::-1]", "[i for i, _ in enumerate(<names>, 1)]"),
    ],
    "names": ["sorted($options.keys() - {'n'})", "list($options)", "[n + <text> for n in <names>]"],
    "options": ["copy.deepcopy($options)", "dict($options, n=6)", "{k: v for k, v in $options.items()}"],
    "norm": ["dict($norm, to_rgb=False)", "copy.deepcopy($norm)"],
    "step": ["copy.deepcopy($step)"],
    "steps": [
        "$steps + [<step>]",
        "copy.deepcopy([$step, $step])",
        "[s for s in $steps if 'img_scale' in s]",
    ],
    "generator": ["(i for i in <ints>)", "(i + $int for i in (1, 2))", "iter(<ints>)", "reversed(<ints>)"],
    "flag": ["any(i > 2 for i in <ints>)", "'n' in $options.keys()"],
}
UNKNOWN = {
    "int": [
        "int(os.getenv('FLAG', '4'))",
        "(<int> if FLAG else <int>)",
        "json.loads('6')",
        "(0 if FLAG else 5)",
    ],
    "text": ["os.getenv('FLAG', 'd/')", "(<text> if FLAG else 'e')", "f\"{os.getenv('FLAG')}/{$int}\""],
    "ints": ["json.loads('[4, 7]')", "(<ints> if FLAG else <ints>)"],
    "names": ["os.getenv('FLAG', 'p,q').split(',')", "(<names> if FLAG else <names>)"],
    "options": ['json.loads(\'{"n": 2, "k": [5]}\')', "($options if FLAG else <options>)"],
    "steps": ["([<step>] if FLAG else [])"],
    "flag": ["bool(FLAG)"],
}
CHANGES = [
    *(
        "$int = <int>",
        "$int += 1",
        "$text = <text>",
        "$ints.append(<int>)",
        "$ints += [<int>]",
        "$ints[0] = <int>",
    ),
    *("$names.append(<text>)", "$names = <names>", "$options['n'] = <int>", "$options.update(n=<int>)"),
    *(
        "$options['k'].append(<int>)",
        "$norm['mean'] = [9, 9, 9]",
        "$norm.update(json.loads('{\"to_rgb\": false}'))",
    ),
    *(
        "$steps.append(<step>)",
        "$steps.insert(0, <step>)",
        "$step['img_scale'] = (32, 16)",
        "$steps = <steps>",
    ),
    *("$steps[0]['type'] = $steps[0]['type']", "first, *$ints = [1] + <ints>", "list($generator)"),
    "for i, s in enumerate($steps):\n    if s['type'] != 'Resize':\n        del $steps[i]",
    "for i in $ints:\n    if i < 4:\n        $ints.remove(i)",
    "for i in $generator:\n    $int = i\n    break",
    "alias = $ints\nalias.append(<int>)",
    "alias = $ints if FLAG else [1]\nalias.append(14)",
    "def grow(items):\n    if FLAG:\n        items.append(15)\n    return 1\n$int = grow($ints)",
    "def bump():\n    global $int\n    $int = 6\nbump()",
    "getattr($ints, 'append')(16)",
]
SETTINGS = {
    "model": [
        "model = dict(type='RetinaNet', pretrained=<weights>, backbone=dict(type='ResNet', depth=<int>))",
        "model = dict(type='RetinaNet', backbone=dict(type='ResNet'))\n<>test_cfg = dict(max_per_img=<int>)",
    ],
    "data": [
        "data = dict(samples_per_gpu=<int>, train=dict(type='CocoDataset', classes=<names>, "
        "ann_file=<files>))",
        "data = dict(imgs_per_gpu=<int>, train=dict(type='CocoDataset', ann_file=<text>, "
        "pipeline=<pipeline>))",
        "def split(name):\n"
        "    return dict(type='CocoDataset', ann_file=<text> + name, img_prefix=f'{$text}/{name}')\n"
        "<>data = dict(train=split('t'), val=split('v'))",
    ],
    "optimizer": [
        "optimizer = dict(type='SGD', lr=<int> / 100)",
        "optimizer = dict(type='SGD', lr=1, x=<ints>)",
    ],
    "lr_config": [
        "lr_config = dict(policy='step', step=<ints>)",
        "lr_config = dict(policy='step', step=[8], warmup='linear', warmup_iters=<int>)",
    ],
    "total_epochs": [
        "total_epochs = <int>",
        "if FLAG:\n    total_epochs = 1\nelse:\n    total_epochs = <int>",
    ],
    "seed": ["seed = <int>", "if FLAG:\n    seed = <int>"],
    "checkpoint_config": ["checkpoint_config = dict(interval=<int>, save_optimizer=<flag>)"],
}
PARTS = {
    "weights": ["None", "<text>", "os.getenv('FLAG')", "(None if FLAG else 'w.pth')"],
    "files": ["<text>", "<names>", "[<text> + f'{i}.json' for i in (1, 2)]"],
    "pipeline": [
        "<steps>",
        "[*<steps>, dict(type='Normalize', **<norm>)]",
        "[dict(type='LoadAnnotations'), <step>]",
    ],
}
AFTER = {
    "model": ["model['backbone']['depth'] = <int>", "work_dir = model['type'] + <text>"],
    "data": [
        "data['train']['ann_file'] = <text>",
        "for k in ('train',):\n    data[k]['img_prefix'] = <text> + k",
    ],
    "optimizer": ["optimizer['lr'] *= <int>", "work_dir = f\"{optimizer['lr']}_{os.getenv('FLAG')}\""],
    "lr_config": [
        "lr_config['step'].append(20)",
        "lr_config.update(gamma=<int>)",
        "$ints = lr_config['step']",
    ],
    "total_epochs": ["total_epochs += <int>", "$int = total_epochs", "work_dir = <text> + str(total_epochs)"],
}
BLOCKS = [
    "if FLAG:\n{}",
    "if <flag>:\n{}",
    "try:\n    os.environ['FLAG']\n{}\nexcept KeyError:\n    pass",
    "with open(os.devnull) as file:\n{}",
    "for _ in range(2):\n{}",
    "for _ in os.getenv('FLAG', ''):\n{}",
]


class Programmer:
    def __init__(self, random):
        self.random = random
        self.variables = {kind: [] for kind in (*PLAIN, "generator")}
        self.lines = []
        self.unknown_share = random.choice([0, 0.1, 0.2])

    def expression(self, kind, depth):
        if kind in PARTS:
            return self.fill(self.random.choice(PARTS[kind]), depth + 1)
        roll = self.random.random()
        if depth < 3 and roll < self.unknown_share and kind in UNKNOWN:
            forms = UNKNOWN[kind]
        elif kind == "generator" or (depth < 3 and roll < 0.4):
            forms = FOLLOWED[kind]
        elif depth < 3 and roll < 0.75:
            return self.variable(kind, depth)
        else:
            forms = PLAIN[kind]
        text = self.fill(self.random.choice(forms), depth + 1)
        return f"({text})" if depth > 1 and " + " in text else text

    def variable(self, kind, depth):
        """An earlier variable, or one that is defined now."""
        known = self.variables[kind]
        if not known or self.random.random() < 0.2:
            value = self.expression(kind, depth + 1)
            known.append(f"{kind}{len(known)}")
            self.lines.append(f"{known[-1]} = {value}")
            if self.random.random() < 0.3:
                name = known[-1]
                forms = [form for form in CHANGES if f"${kind}" in form.replace(f"${kind}s", "")]
                if forms and depth < 2:
                    self.statement(self.random.choice(forms), {kind: name})
                return name
        return self.random.choice(known)

    def fill(self, form, depth, chosen=None):
        chosen = dict(chosen or {})

        def part(match):
            if match[1]:
                return self.expression(match[1], depth)
            if match[2] and match[2] not in chosen:
                chosen[match[2]] = self.variable(match[2], depth)
            return chosen[match[2]] if match[2] else self.random.choice(FLAG)

        return re.sub(r"<(\w+)>|\$(\w+)|(?<!')FLAG", part, form)

    def statement(self, form, chosen=None):
        if self.random.random() < 0.3:
            form = self.random.choice(BLOCKS).format(textwrap.indent(form, "    "))
        self.lines.append(self.fill(form, 2, chosen))

    def maybe_change(self):
        forms = [form for form in CHANGES if self.variables[re.search(r"\$(\w+)", form)[1]]]
        if forms and self.random.random() < 0.3:
            self.statement(self.random.choice(forms))

    def config(self):
        for name in self.random.sample(list(SETTINGS), self.random.randint(1, 2)):
            for form in self.random.choice(SETTINGS[name]).split("\n<>"):
                self.lines.append(self.fill(form, 0))
                self.maybe_change()
            if name in AFTER and self.random.random() < 0.3:
                self.statement(self.random.choice(AFTER[name]))
                self.maybe_change()
        return PRELUDE + "\n".join(self.lines) + "\n"
