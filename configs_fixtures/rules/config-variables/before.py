# mmmigrate config --to 3.3 --from 2.28
name = 'tables'
work_dir = 'work_dirs/${name}'
