# mmmigrate config --to 3.3 --from 2.28
load_from = None
resume_from = 'epoch_8.pth'
