# mmmigrate config --from 2.28
optimizer = dict(type='SGD', lr=0.01, amsgrad=True)
