# frozen_string_literal: true

require "mkmf"

create_makefile("vmscope/profiler_ext")
