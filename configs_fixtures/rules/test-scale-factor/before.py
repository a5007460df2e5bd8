# mmmigrate config --to 3.3 --from 2.28
data = dict(test=dict(pipeline=[dict(type='LoadImageFromFile'), dict(type='Collect', keys=['img'])]))
