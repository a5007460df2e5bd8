"""Small scripts, wrapped at random in scopes, aliases and helper functions."""

import random
import textwrap

# Each leaves the config in `cfg`.
LOADS = (
    "from mmcv import Config\ncfg = Config.fromfile('base.py')",
    "import mmcv\nname = 'base'\ncfg = mmcv.Config.fromfile(f'{name}.py')",
    "from mmcv.utils import Config as C\nread = C.fromfile\ncfg = read('base.py')",
    "def load(path='base.py'):\n    from mmcv import Config\n    return Config.fromfile(path)\ncfg = load()",
    "import mmcv\nfirst = mmcv.Config.fromfile('base.py')\ncfg = copy.deepcopy(first)\n"
    "first.optimizer.lr = 9.0",
)
# Each edits `c`.
EDITS = (
    "c.optimizer.lr = 0.5",
    "c.optimizer = dict(type='AdamW', lr=1e-4)",
    "c.optimizer.lr *= 2",
    "c.data.val.ann_file += '.new'",
    "c.runner.max_epochs = epochs",
    "c.lr_config.warmup = None",
    "c.lr_config = dict(policy='CosineAnnealing', min_lr=0.0)",
    "c.data.val.ann_file = root + '/val.json'",
    "c.data.val.data_root = 'pets/'",
    "c.data.samples_per_gpu, c.evaluation.interval = 4, 3",
    "for split in ('train', 'val'): c.data[split].classes = ('cat', 'dog')",
    "for split, name in [('val', 'a'), ('test', 'b')]:\n    c.data[split].ann_file = f'{name}.json'  # Ours.",
    "for part in (c.data.train, c.data.val):\n    part.img_prefix = 'all/'",
    "for key, value in {'lr': 0.25, 'momentum': 0.5}.items():\n    setattr(c.optimizer, key, value)",
    "setattr(c, 'evaluation', dict(interval=5))",
    "train = c.data.train\ntrain.ann_file = 'more.json'",
    "c.data.train.pipeline.insert(3, dict(type='RandomCrop', crop_size=(100, 120)))",
    "c.data.train.pipeline[2].img_scale = (320, 256)",
    "c.checkpoint_config.interval = getattr(c.runner, 'max_epochs')",
    "c.log_config.hooks.append(dict(type='TensorboardLoggerHook'))",
    "c.merge_from_dict({'data.workers_per_gpu': 3})",
)
# In each, BODY runs with `c` standing for `cfg`. NAME is free.
FOLLOWED = {
    "alias": "c = cfg\nBODY",
    "function": "def NAME(c):\n    BODY\nNAME(cfg)",
    "keyword": "def NAME(cfg=None, *, c):\n    BODY\nNAME(3, c=cfg)",
    "returned": "def NAME(c):\n    BODY\n    return c\ncfg = NAME(cfg)",
    "global": "def NAME():\n    c = cfg\n    BODY\nNAME()",
    "closure": "def NAME(c):\n    def inner():\n        BODY\n    inner()\nNAME(cfg)",
    "method": "class NAME:\n    def __init__(self, given):\n        self.held = given\n"
    "    def tune(self):\n        c = self.held\n        BODY\nNAME(cfg).tune()",
    "attribute": "class NAME:\n    def __init__(self, given):\n        self.held = given\n"
    "def NAME_it(owner):\n    c = owner.held\n    BODY\nmade = NAME(cfg)\nNAME_it(made)",
    "copy": "def NAME(given):\n    c = copy.deepcopy(given)\n    BODY\n    return c\ncfg = NAME(cfg)",
    "shadowed": "def NAME(cfg):\n    return cfg + 1\nNAME(1)\nc = cfg\nBODY",
    "branch": "c = cfg\nif on:\n    BODY",
    "other branch": "c = cfg\nif not on:\n    BODY",
}
HARDER = {
    "twice": "def NAME(c):\n    BODY\nNAME(cfg)\nNAME(cfg)",
    "loop": "c = cfg\nfor _ in range(2):\n    BODY",
    "early return": "def NAME(c):\n    if on:\n        return\n    BODY\nNAME(cfg)",
    "two configs": "def NAME(c):\n    BODY\nspare = copy.deepcopy(cfg)\nspare.data.val.data_root = 'x/'\n"
    "spare.lr_config.warmup = None\nNAME(spare)\nNAME(cfg)",
    "either": "c = copy.deepcopy(cfg)\nif on:\n    c = cfg\nBODY",
    "list": "for c in [cfg] * 1:\n    BODY",
    "dict": "held = dict(one=cfg)\nc = held['one']\nBODY",
    "callback": "def NAME(c):\n    BODY\nlist(map(NAME, [cfg]))",
    "lambda": "c = (lambda: cfg)()\nBODY",
    "renamed function": "def NAME(c):\n    BODY\nother = NAME\nother(cfg)",
    "spread": "def NAME(c):\n    BODY\nNAME(*(cfg,))",
}
HEADER = "import copy\nimport os\nroot, epochs, on = os.sep, int('7'), bool(os.getcwd())\n"


def wrapped(wrapper, body, name="tune"):
    before, after = wrapper.replace("NAME", name).split("BODY")
    indent = before.rpartition("\n")[2]
    return f"{before}{textwrap.indent(body, indent).lstrip()}{after}\n"


def program(seed):
    """It leaves its config in `final`."""
    chance = random.Random(seed)
    wrappers = [*FOLLOWED.values(), *FOLLOWED.values(), *HARDER.values()]
    text = chance.choice(LOADS) + "\n"
    for number in range(chance.randint(1, 3)):
        body = "\n".join(chance.sample(EDITS, chance.randint(1, 2)))
        text += wrapped(chance.choice(wrappers), body, f"tune{number}")
    if chance.random() < 0.3:
        return f"{HEADER}def main():\n{textwrap.indent(text, '    ')}    return cfg\nfinal = main()\n"
    return f"{HEADER}{text}final = cfg\n"
