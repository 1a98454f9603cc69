# frozen_string_literal: true

require "mkmf"

abort "vmscope needs zlib" unless have_library("z", "crc32", "zlib.h")
append_cflags("-fvisibility=hidden")
create_makefile("vmscope/recorder")
