# frozen_string_literal: true

# Installs lib/, with the pages' assets. Each C extension has a folder of its own.
require "mkmf"

$INSTALLFILES = [["lib/**/*.{css,html,js}", "$(RUBYLIBDIR)", "lib"]]
create_makefile("vmscope")
