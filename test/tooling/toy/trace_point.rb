# frozen_string_literal: true

BUILT_IN = "released"
