gangway_folder()
