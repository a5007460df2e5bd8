from mmdet.apis import init_detector


def run(net, batch):
    return net(**batch)


run(init_detector('a.py', 'a.pth').eval(), {})
